"""The models of one question: read, or run, and measured on each kind of row."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from peekless._errors import InputError
from peekless._holdout.harness.evaluator import Evaluator
from peekless._holdout.harness.reading import Reader
from peekless._holdout.mechanisms.measuring import measure
from peekless._holdout.mechanisms.question import Measured
from peekless._holdout.mechanisms.scoring import MAIN, Scoring, Target
from peekless._holdout.store.runs import NotStarted
from peekless._holdout.store.sample import Sample
from peekless._shared.progress import progress
from peekless._shared.text import quoted
from peekless._tables.columns.scores import are_too_many
from peekless._tables.layout import Form
from peekless._tables.solution import DEV, SCORED
from peekless._tables.values import Categories, Values, serves

_MOST_FAULTS = 10
_MOST_BYTES_OF_TEXTS = 400_000_000  # for the dev rows, and again for the scored ones. SQLite takes 1 GB.


@dataclass(repr=False)
class Model:
    """Secret: one model's measurements, by usage, and its predictions for all rows.

    One with an `evaluator` has those for the dev rows alone, until that has run on the scored rows. Its values for
    the other rows then mean nothing.
    """

    predictions: Values | None = None
    measured: dict[int, Measured] = field(default_factory=dict)
    evaluator: Evaluator | None = None


@dataclass(frozen=True, repr=False)
class Measuring:
    """Reading and measuring happen before the lock is taken, since neither depends on what has been asked.

    `stored_form` is the form in which a run's predictions are stored, if they are.
    """

    scoring: Scoring
    sample: Sample
    reader: Reader
    targets: Sequence[Target]
    stored_form: Form | None = None

    def of(self, source: object) -> Model:
        """Predictions are read whole. An evaluator is run on the dev rows alone."""
        if not isinstance(source, Evaluator):
            return self.of_predictions(self.check(self.reader.read(source)))
        if not self.sample.settings.dev_rows:
            return Model(evaluator=source)
        values = self.check(source.on_dev_rows(self.reader, self.sample.columns.numbers(DEV)))
        return Model(values, {DEV: self._measured(DEV, values)}, source)

    def check(self, predictions: Values) -> Values:
        """The predictions, unless a metric that is asked about refuses them."""
        for target in self.targets:
            self.scoring.of(target).metric.check(predictions)
        return predictions

    def of_predictions(self, predictions: Values) -> Model:
        usages = (DEV, SCORED) if self.sample.settings.dev_rows else (SCORED,)
        part = self.sample.columns.part
        return Model(
            predictions, {usage: self._measured(usage, part(usage, predictions)) for usage in usages}
        )

    def of_batch(
        self, sources: Sequence[object], names: Sequence[str | None], set_aside: Callable[[int, Values], None]
    ) -> list[Model]:
        """Only the best so far stays in memory. Each of the others is handed to `set_aside`, with its position."""
        if len(sources) == 1:
            return [self.of(sources[0])]
        models: list[Model] = []
        faults, best = [], 0
        with progress("Scoring", len(sources)) as advance:
            for name, source in zip(names, sources, strict=True):
                try:
                    models.append(self.of(source))
                except InputError as error:
                    faults.append(f"In {quoted(name or '')}: {error}")
                    continue
                if last := len(models) - 1:
                    best, beaten = (
                        (last, best) if _utility(models[last]) > _utility(models[best]) else (best, last)
                    )
                    if (loser := models[beaten]).evaluator is None and loser.predictions is not None:
                        set_aside(beaten, loser.predictions)
                        models[beaten] = _without_rows(loser)
                advance()
        if faults:
            extra = len(faults) - _MOST_FAULTS
            more = [f"… and {extra:,} more entries were refused."] if extra > 0 else []
            raise InputError("\n".join([*faults[:_MOST_FAULTS], *more]))
        return models

    def on(self, targets: Sequence[Target]) -> "Measuring":
        return replace(self, targets=targets)

    def run(self, models: Sequence[Model]) -> bool:
        """Run each evaluator on the scored rows, and say whether all of them gave scores."""
        columns, has_run = self.sample.columns, False
        for model in models:
            if model.evaluator is None:
                continue
            try:
                values = model.evaluator.on_secret_rows(self.reader, columns.numbers(SCORED))
            except NotStarted:
                if has_run:  # That this one was reached tells that the earlier ones did not fail.
                    return False
                raise
            if values is None or not self._takes(values):
                return False
            has_run, model.measured[SCORED] = True, self._measured(SCORED, values)
            if (form := self.stored_form) is not None:
                parts = {SCORED: values} | ({} if model.predictions is None else {DEV: model.predictions})
                # Only a winner is stored, so a size that cannot be must fail before it is known who wins (H24).
                if any(_is_too_large(it, columns.count) for it in parts.values()):
                    return False
                model.predictions = columns.scattered(
                    {usage: self._as(form, it) for usage, it in parts.items()}
                )
        return True

    def _takes(self, values: Values) -> bool:
        """A refusal of what a run gave on the scored rows could tell of them, so it is a failure like any other."""
        try:
            self.check(values)
        except InputError:
            return False
        return True

    def _as(self, form: Form, values: Values) -> Values:
        """A run may give its predictions in a richer form than was asked, and in another each time."""
        rows = self.sample.columns.rows(SCORED)
        if isinstance(values, np.ndarray) and form == "probabilities" and not serves(values, form):
            values = Categories(rows.classes.texts, values.argmax(axis=1))
        if isinstance(values, Categories) and form != "class":
            values = np.asarray(
                rows.as_label_codes(values)[:, None] == np.arange(len(rows.classes.texts)), float
            )
        if isinstance(values, Categories) or values.ndim != 2:
            return values
        if form == "class":
            return Categories(rows.classes.texts, values.argmax(axis=1))
        return values[:, -1] if form == "ranking" and values.shape[1] == 2 else values

    def _measured(self, usage: int, predictions: Values) -> Measured:
        rows, sample = self.sample.columns.rows(usage), self.sample
        return {
            target: measure(
                self.scoring.of(target),
                rows,
                predictions,
                None if target.slice is None else sample.in_slice(target.slice, usage),
            )
            for target in self.targets
        }


def form_of_a_run(scoring: Scoring, is_baseline: bool) -> Form:
    """It is public, so that no later refusal tells in which form a run answered on the scored rows."""
    return scoring.settings.layout.expects if is_baseline else scoring.metric.expects


def _is_too_large(part: Values, rows: int) -> bool:
    """Whether what a run chose, its texts or its repeats, could keep a column of so many rows from being stored."""
    if isinstance(part, Categories):
        return len(json.dumps(list(part.texts))) > _MOST_BYTES_OF_TEXTS
    return part.ndim == 3 and are_too_many(rows, *part.shape[1:])


def _utility(model: Model) -> Fraction | float:
    return model.measured[SCORED][MAIN].utility if SCORED in model.measured else -math.inf


def _without_rows(model: Model) -> Model:
    return Model(None, {usage: {MAIN: it[MAIN].without_rows()} for usage, it in model.measured.items()})
