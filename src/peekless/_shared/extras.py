"""Turns a missing optional dependency into the command that installs it."""

from importlib.util import find_spec

from peekless._errors import MissingExtra

_MODULES = {
    "server": ("fastapi", "uvicorn", "python_multipart"),
    "sklearn": ("sklearn",),
    "optuna": ("optuna",),
    "torch": ("torch",),
    "gepa": ("gepa",),
    "dspy": ("dspy",),
    "mcp": ("mcp",),
}


def require(extra: str) -> None:
    """Raise `MissingExtra` unless everything in the extra can be imported."""
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise MissingExtra(
            f"This needs {', '.join(missing)}, from the '{extra}' extra. "
            f'In a clone of peekless, run: pip install ".[{extra}]"'
        )
