"""Adapters to the tools that people already use."""
