"""The metrics, by name, and which labels each one fits. A new metric is one file, and one line here."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from peekless._errors import InputError
from peekless._holdout.metrics.auc import Auc
from peekless._holdout.metrics.balanced import BalancedAccuracy
from peekless._holdout.metrics.base import Metric
from peekless._holdout.metrics.custom import Declaration, Function, OfAllRows, PerRow
from peekless._holdout.metrics.fscore import FScore
from peekless._holdout.metrics.items import ItemMean, Passes
from peekless._holdout.metrics.macro_f1 import MacroF1
from peekless._holdout.metrics.means import Accuracy, Brier, Error, LogLoss, TopK
from peekless._holdout.metrics.r_squared import RSquared
from peekless._shared.checks import number
from peekless._shared.spelling import option
from peekless._shared.text import quoted
from peekless._tables.faults import examples
from peekless._tables.layout import UNNAMED_SCORE, Layout

NAMES = (
    "accuracy, balanced_accuracy, top_K, auc, brier, log_loss, precision, recall, f1 (or f2, f0.5), macro_f1, "
    "mae, mse, rmse, rmsle, r2"
)
OF_NUMBERS = ("mae", "mse", "rmse", "rmsle", "r2")
PASSES = re.compile(r"(?:(.+)/)?pass([@^])([1-9]\d{0,3})", re.IGNORECASE)
_DEFAULT_LEAST_CHANCE = 0.001
_ALIASES = {
    "roc_auc": "auc",
    "logloss": "log_loss",
    "brier_score": "brier",
    "f1_macro": "macro_f1",
    "r²": "r2",
}


@dataclass(frozen=True)
class _Asked:
    """A built-in metric's `name`, what follows its colon, and the labels that it must fit."""

    name: str
    setting: str | None
    layout: Layout
    value_range: tuple[float, float] | None

    @property
    def classes(self) -> Sequence[str]:
        if not self.layout.classes:
            raise lacking_classes(self.name)
        return self.layout.classes

    @property
    def positive(self) -> int:
        classes = self.classes
        if self.setting is not None:
            folded = [at for at, it in enumerate(classes) if it.casefold() == self.setting.casefold()]
            if self.setting not in classes and len(folded) != 1:
                raise InputError(
                    f"There is no class {quoted(self.setting)}. The classes are {examples(classes, most=10)}."
                )
            return classes.index(self.setting) if self.setting in classes else folded[0]
        if not self.layout.has_positive:
            named = (
                "" if self.name == "auc" else f"Name it, as in {quoted(f'{self.name}:{classes[-1]}')}, or "
            )
            raise InputError(
                f"{self.name} needs to know which class is the positive one. {named}{'d' if named else 'D'}eclare the "
                f"classes with that one last, with {option('classes')}, when you make the holdout."
            )
        return len(classes) - 1

    def amount(self, what: str, below: float = 1e50) -> float | None:
        if self.setting is None:
            return None
        is_number = re.fullmatch(r"\d*\.?\d+(e[-+]?\d{1,3})?", self.setting)
        return number(what, float(self.setting) if is_number else self.setting, above=1e-300, below=below)


def lacking_classes(name: str) -> InputError:
    return InputError(
        f"{name} needs a list of classes, and this holdout's labels are open-ended text. Use accuracy, "
        f"or declare the classes with {option('classes')} when you make it."
    )


def canonical_name(name: str) -> str:
    name, colon, setting = name.strip().partition(":")
    name = re.sub("[ -]", "_", name.lower())
    return _ALIASES.get(name, name) + colon + setting.strip()


def metric_named(
    name: str,
    layout: Layout,
    value_range: tuple[float, float] | None,
    customs: Sequence[Declaration] = (),
    functions: Mapping[str, Function] | None = None,
) -> Metric:
    """The metric with this canonical name. It raises `InputError` unless that fits the layout."""
    if layout.scores:
        return _of_items(name, layout)
    for declared in customs:
        if declared.name == name:
            return (PerRow if declared.per_row else OfAllRows)(declared, layout, (functions or {}).get(name))
    kind, colon, setting = name.partition(":")
    asked = _Asked(kind, setting if colon else None, layout, value_range)
    if kind in OF_NUMBERS:
        return _of_numbers(asked)
    for pattern, make in _OF_CLASSES.items():
        if re.fullmatch(pattern, name):
            if layout.expects == "number" and not layout.classes:
                raise InputError(
                    f"{kind} is for classes, and this holdout's labels are amounts. Try {', '.join(OF_NUMBERS)}."
                )
            return make(asked)
    if name == UNNAMED_SCORE or PASSES.fullmatch(name):
        raise InputError(f"{name} is for items. With labels, choose a metric such as accuracy.")
    own = "".join(f"{quoted(it.name)}, " for it in customs)
    raise InputError(
        f"There is no metric {quoted(name)}. Choose one of {own}{NAMES}, or give a CustomMetric when you make "
        "the holdout."
    )


def _of_items(name: str, layout: Layout) -> Metric:
    names, passes = layout.score_names, PASSES.fullmatch(name)
    if name in names:
        return ItemMean(layout.scores[names.index(name)], names.index(name))
    if passes and passes[1] in (None, *names):
        at = names.index(passes[1]) if passes[1] else 0
        return Passes(layout.scores[at], at, int(passes[3]), passes[2] == "^")
    raise InputError(
        f"This holdout has no metric {quoted(name)}. It has {examples(names, most=12)}, and pass@K and pass^K of "
        "repeats. Its items' scores are named when it is made."
    )


def _of_numbers(asked: _Asked) -> Metric:
    layout, name, label_range = asked.layout, asked.name, asked.value_range
    if layout.classes and layout.class_type in ("int", "float") and len(layout.classes) > 1:
        label_range = min(map(float, layout.classes)), max(map(float, layout.classes))
    elif layout.expects != "number":
        raise InputError(f"{name} is for amounts, and this holdout's labels are classes. Try accuracy or f1.")
    if name == "rmsle" and (label_range or layout.limits or (-1,))[0] < 0:
        raise InputError("rmsle takes no negative values. Declare a range that starts at 0 or above.")
    cap = asked.amount(f"The cap on the errors of {name}")
    return RSquared(label_range, cap) if name == "r2" else Error(name, label_range, cap)


def _auc(asked: _Asked) -> Metric:
    if len(asked.classes) != 2:
        raise InputError(f"auc takes two classes, and there are {len(asked.classes)}. Try log_loss or brier.")
    _ = asked.positive
    return Auc()


def _top(asked: _Asked) -> Metric:
    k, classes = int(asked.name.removeprefix("top").lstrip("_")), len(asked.classes)
    if k >= classes:
        raise InputError(
            f"{asked.name} is always 1 with {classes} classes. Declare all the classes, or lower k."
        )
    return TopK(k, classes)


def _log_loss(asked: _Asked) -> Metric:
    _ = asked.classes
    return LogLoss(asked.amount("The probability that log_loss clips at", below=0.5) or _DEFAULT_LEAST_CHANCE)


def _f_score(asked: _Asked) -> Metric:
    number("An F-score's beta", float(asked.name[1:]), above=0)
    return FScore(1 - 1 / (1 + Fraction(asked.name[1:]) ** 2), asked.positive)


def _macro_f1(asked: _Asked) -> Metric:
    _ = asked.classes
    return MacroF1()


_OF_CLASSES: dict[str, Callable[[_Asked], Metric]] = {
    "accuracy": lambda asked: Accuracy(),
    "balanced_accuracy": lambda asked: BalancedAccuracy(),
    r"top_?[1-9]\d{0,5}": _top,
    "auc": _auc,
    "brier": lambda asked: Brier(len(asked.classes)),
    "log_loss(:.*)?": _log_loss,
    "precision(:.*)?": lambda asked: FScore(Fraction(0), asked.positive),
    "recall(:.*)?": lambda asked: FScore(Fraction(1), asked.positive),
    r"f\d{1,3}(\.\d{1,6})?(:.*)?": _f_score,
    "macro_f1": _macro_f1,
}
