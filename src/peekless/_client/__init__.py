"""Asks a `peekless serve` over HTTP."""

from peekless._client.client import Client

__all__ = ["Client"]
