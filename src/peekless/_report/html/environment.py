"""The Jinja environment that every page is rendered in. Values are escaped, so users' text stays text."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from peekless._report.answers import interval, metric_name, percent
from peekless._shared.text import counted, printable, rounded, separated

_PACKAGE = "peekless._report.html"
STYLESHEET = Markup(files(_PACKAGE).joinpath("style.css").read_text(encoding="utf-8"))
# The Content-Security-Policy source that admits the stylesheet inside a page, and no other style.
STYLE_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(STYLESHEET.encode()).digest()).decode()}'"


@cache
def environment(*packages: str) -> Environment:
    """Finds templates in the `templates` folder of each of `packages`, and then in this package's."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, _PACKAGE)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(
        rounded=lambda *figures: separated(rounded(*figures)),
        percent=percent,
        counted=counted,
        thousands="{:,}".format,
    )
    made.globals.update(
        interval=lambda *figures: separated(interval(*figures)),
        metric_name=metric_name,
        stylesheet=STYLESHEET,
        style_source=STYLE_SOURCE,
    )
    return made


def _inert(value: object) -> object:
    """Spell out control characters, and the marks that could reorder the figures beside a name."""
    if isinstance(value, str) and not (value.isprintable() or isinstance(value, Markup)):
        return "\n".join(map(printable, value.split("\n")))
    return value
