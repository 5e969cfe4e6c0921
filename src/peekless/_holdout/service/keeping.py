"""Stores each entry, with no more of its predictions than it can be asked for.

A baseline or a leader can be compared against, so it keeps them all. Any other can only be revealed, so it keeps
what the main metric takes of the reserve.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import IO

import numpy as np

from peekless._errors import StorageError
from peekless._holdout.mechanisms.account import Lead
from peekless._holdout.mechanisms.measuring import as_taken
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.record.entries import Entry, eligible
from peekless._holdout.service.measuring import Model
from peekless._holdout.store import entries
from peekless._holdout.store.packing import pack
from peekless._holdout.store.sample import Sample
from peekless._holdout.store.vault import Vault
from peekless._tables.solution import RESERVE
from peekless._tables.values import Values

# A leader with more than this is kept as any other entry is.
_MOST_BYTES_OF_A_LEADER = 2**25
_MOST_BYTES_IN_MEMORY = 2**23
# Probabilities of more classes than this are kept to seven digits.
_MOST_EXACT_COLUMNS = 16


@dataclass(frozen=True, repr=False)
class Keeping:
    """`aside` holds the packed reserves of a batch until its answer is committed."""

    vault: Vault
    scoring: Scoring
    sample: Sample
    aside: IO[bytes]
    _spans: dict[int, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    @contextmanager
    def open(cls, vault: Vault, scoring: Scoring, sample: Sample) -> Iterator["Keeping"]:
        with tempfile.SpooledTemporaryFile(
            _MOST_BYTES_IN_MEMORY, dir=str(vault.folder or "") or None
        ) as aside:
            yield cls(vault, scoring, sample, aside)

    def set_aside(self, position: int, predictions: Values) -> None:
        if self.sample.settings.reserve_rows:
            try:
                self._spans[position] = self.aside.tell(), self.aside.write(self._of_the_reserve(predictions))
            except OSError as error:
                raise StorageError(
                    f"The vault's folder cannot hold this batch: {error.strerror}. Nothing was spent."
                ) from None

    def keep(self, made: Sequence[Entry], models: Sequence[Model]) -> None:
        for new, model in zip(made, models, strict=True):
            entry, predictions = replace(new, by_run=True) if model.evaluator else new, model.predictions
            if predictions is not None and (whole := self._whole(entry, predictions)) is not None:
                entries.keep(self.vault, entry, "open" if model.evaluator else "all", pack(whole))
            elif model.evaluator or not self.sample.settings.reserve_rows:
                entries.put(self.vault, entry)
            elif predictions is not None:
                entries.keep(self.vault, entry, "reserve", self._of_the_reserve(predictions))
            else:
                start, size = self._spans[entry.position]
                self.aside.seek(start)
                entries.keep(self.vault, entry, "reserve", self.aside.read(size))

    def beaten(self, lead: Lead) -> None:
        entry = replace(entries.of_lead(self.vault, lead), leads=False)
        if entry.kept == "all" and self.sample.settings.reserve_rows and eligible(entry, self.sample.period):
            packed = self._of_the_reserve(entries.predictions(self.vault, entry))
            entries.keep(self.vault, entry, "reserve", packed)
        elif entry.kept == "reserve":
            entries.put(self.vault, entry)
        else:
            entries.keep(self.vault, entry, None)

    def _whole(self, entry: Entry, predictions: Values) -> Values | None:
        # A run chooses its repeats on the scored items, so their size must not decide what can be asked later (H24).
        if entry.version is not None or (entry.leads and entry.by_run and self.sample.settings.layout.scores):
            return predictions
        if entry.leads and _size(predictions) > _MOST_BYTES_OF_A_LEADER:
            predictions = as_taken(self.scoring, self.sample.columns.rows(RESERVE), predictions)
        return predictions if entry.leads and _size(predictions) <= _MOST_BYTES_OF_A_LEADER else None

    def _of_the_reserve(self, predictions: Values) -> bytes:
        columns = self.sample.columns
        taken = as_taken(self.scoring, columns.rows(RESERVE), columns.part(RESERVE, predictions))
        taken = self.scoring.metric.reduced(taken)
        is_wide = isinstance(taken, np.ndarray) and taken.ndim == 2 and taken.shape[1] > _MOST_EXACT_COLUMNS
        if is_wide and self.sample.settings.layout.expects != "score":
            taken = np.asarray(taken, np.float32)
        return pack(taken)


def on_the_reserve(vault: Vault, sample: Sample, entry: Entry) -> Values:
    predictions = entries.predictions(vault, entry)
    if entry.kept == "all":
        return predictions[sample.columns.numbers(RESERVE)]
    return predictions.astype(float, copy=False) if isinstance(predictions, np.ndarray) else predictions


def _size(predictions: Values) -> int:
    """A class counts as a byte: the true width follows how many different answers a run gave, which is secret."""
    return predictions.nbytes if isinstance(predictions, np.ndarray) else len(predictions)
