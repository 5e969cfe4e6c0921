"""Brings the log choices of formats 1 and 2 to the stored schema. Fingerprints need no change."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from peekless._tables.layout import Layout


def with_old_logs(layout: Layout, old: Mapping[str, Any]) -> Layout:
    """`layout` with what the `old` one, as it was stored, had settled about logs."""
    choices, options = (tuple(old.get(name) or ()) for name in ("log_choice", "log_options"))
    return replace(layout, log_choice=choices, log_options=options)
