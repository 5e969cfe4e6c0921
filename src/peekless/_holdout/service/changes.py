"""Changes of rows: new ones are added, scored ones are opened, the reserve renews them, and slices are named."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._holdout.mechanisms.account import OWNER
from peekless._holdout.metrics.custom import CustomMetric
from peekless._holdout.record.events import RENEWAL, ROWS_ADDED, ROWS_TO_DEV, SLICES_ADDED, renewed
from peekless._holdout.record.period import changes_scored_rows
from peekless._holdout.record.settings import Settings
from peekless._holdout.rows.additions import read_more, read_new_slices
from peekless._holdout.rows.sizing import sized
from peekless._holdout.rows.split import KINDS, draw, usage_with_more
from peekless._holdout.service.answering import Answering
from peekless._holdout.service.replays import taken_key
from peekless._holdout.store import entries, hosting
from peekless._holdout.store.packing import pack
from peekless._holdout.store.sample import Columns, Sample, packed_rows, packed_slices
from peekless._shared.checks import count, label, number
from peekless._shared.spelling import named, option
from peekless._shared.text import quoted
from peekless._tables.solution import DEV, RESERVE, SCORED, Solution
from peekless._tables.values import Integers, concatenated

# The settings that rows which are not scored can change.
_OF_OTHER_ROWS = ("reserve_rows", "dev_rows", "partly_scored", "customs")
# Fewer labels than this are often the same by chance.
_FEWEST_TO_TELL = 5


@dataclass(frozen=True, repr=False)
class RowChanges:
    """Each change is one transaction. `choose` says what to read from logs.

    `check_metric` refuses if a custom metric's code is lacking, which other counts of rows need.
    """

    answering: Answering
    sample: Sample
    customs: tuple[CustomMetric, ...]
    choose: tuple[str, ...]
    check_metric: Callable[[], None]

    def add(self, rows: Mapping[str, Any], to: object, key: object) -> int:
        """`rows` are `read_more`'s keywords. It returns how many were added, by this call or the first with its key."""
        vault, sample, old = self.answering.vault, self.sample, self.sample.columns
        if to is not None and (not isinstance(to, str) or to not in KINDS):
            raise InputError(f"{named('to')} must be one of {', '.join(KINDS)}; got {to!r:.60}.")
        key = None if key is None else label("key", key)
        if (added := self._added_before(key, to, rows)) is not None:
            return added
        self.answering.open_tally()
        hosting.refuse_late_rows(vault)
        settings, known, new = sample.settings, self._group_names(), self._read(rows)
        if new.ids.are_positions and key is None:
            self._refuse_repeated(new)
        names = list(dict.fromkeys([*known, *new.group_names]))
        code_of = {name: code for code, name in enumerate(names)}
        codes = None if new.groups is None else np.array([code_of[it] for it in new.group_names])[new.groups]
        groups = _joined(old.groups, codes)
        usage = usage_with_more(
            _usage(old), len(new.ids), new.usage, to, groups, vault.first_settings, settings
        )
        columns = Columns(
            len(usage),
            _joined(old.labels, new.labels),
            groups,
            usage if np.any(usage != SCORED) else None,
            _joined(old.weights, new.weights),
        )
        none = np.zeros(old.count, bool)
        held = set(settings.slices)
        masks = (
            (name, np.concatenate([sample.slice_mask(name) if name in held else none, mask]))
            for name, mask in new.slices.items()
        )
        inputs = {name: concatenated([had, new.inputs[name]]) for name, had in sample.inputs.items()}
        secrets = packed_rows(sample.ids.extended(new.ids), columns, {}, names, inputs) | packed_slices(masks)
        after = replace(settings, layout=new.layout, slices=tuple(new.slices), batches=settings.batches + 1)
        with vault.database.writing():
            if key is not None and (events := vault.events(team=OWNER, key=key, kind=ROWS_ADDED)):
                return int(events[0].question["count"])  # A retry overtook this call.
            self._commit(ROWS_ADDED, {"count": len(new.ids), "to": to}, after, columns, secrets, key)
        return len(new.ids)

    def move_to_dev(self, wanted: object) -> None:
        settings, old = self.sample.settings, self.sample.columns
        self.answering.open_tally()
        moved = count("The number to move", wanted)
        if moved >= settings.rows:
            raise InputError(
                f"There are {settings.rows:,} scored {_units(settings)}, and at least one must stay. Move fewer."
            )
        usage = _usage(old)
        draw(usage, usage == SCORED, old.groups, moved, DEV)
        columns = replace(old, usage=usage)
        self._commit(ROWS_TO_DEV, {"count": moved}, settings, columns, {"usage": pack(usage)})

    def renew(self, keep: object) -> None:
        """No question has used the new scored rows, so every count starts again. They have every corrected label."""
        vault, settings, old = self.answering.vault, self.sample.settings, self.sample.columns
        self.answering.open_tally()
        hosting.refuse_late_rows(vault)
        share, sealed = number("keep", keep, at_least=0, below=1), settings.reserve_rows
        if not sealed:
            raise InputError(
                "This holdout has no sealed rows to renew it with. Add new rows with "
                f"""{option("to", '"reserve"')} first. Nothing was changed."""
            )
        if (kept := round(sealed * share)) == sealed or (share and not kept):
            raise InputError(
                f"Keeping {share:g} of {sealed:,} sealed {_units(settings)} leaves one side empty. Choose a share "
                "that leaves some of each kind."
            )
        usage = _usage(old)
        usage[usage == SCORED] = DEV
        draw(usage, usage == RESERVE, old.groups, sealed - kept, SCORED)
        with vault.database.writing():
            columns = replace(self.sample.corrected(), usage=usage)
            self._commit(
                RENEWAL,
                {"count": sealed - kept, "keep": share},
                replace(settings, inherited=None),
                columns,
                columns.packed(),
                bits=0.0,
            )
            for team, position in vault.positions().items():
                vault.put_position(team, renewed(position))
            vault.drop_models()
            entries.drop_reserves(vault)

    def add_slices(self, slices: object, source: object) -> list[str]:
        """It returns the new slices' names."""
        settings = self.sample.settings
        self.answering.open_tally()
        layout, masks = read_new_slices(settings.layout, self.sample.ids, settings.slices, slices, source)
        after = replace(settings, layout=layout, slices=(*settings.slices, *masks))
        self._commit(SLICES_ADDED, {"count": len(masks)}, after, None, packed_slices(masks.items()))
        return list(masks)

    def _commit(
        self,
        kind: str,
        question: dict[str, Any],
        after: Settings,
        columns: Columns | None,
        secrets: Mapping[str, bytes],
        key: str | None = None,
        **tally: float,
    ) -> None:
        vault, period = self.answering.vault, self.sample.period
        is_rescored = changes_scored_rows(kind, question.get("to"))
        if columns is not None:
            self.check_metric()
            counted = sized(after, columns, self.customs)
            counts = {name: getattr(counted, name) for name in _OF_OTHER_ROWS}
            after = counted if is_rescored else replace(after, **counts)
        with vault.database.writing():
            if self.answering.charge_abandoned():
                raise InputError(
                    "A run is being scored on the present rows. Nothing was changed. Wait, and retry."
                )
            event = self.answering.open_tally().events + 1
            question["after"] = period.changes_to(replace(after, rows_since=event) if is_rescored else after)
            for name, value in secrets.items():
                vault.put_secret(name, value)
            self.answering.note(kind, question, key=key, since=event, **tally)
            vault.put_fact("period", period.after(kind, event, question))

    def _read(self, rows: Mapping[str, Any]) -> Solution:
        settings, groups = self.sample.settings, self._group_names()
        return read_more(
            settings.layout, self.sample.ids, settings.slices, groups, **rows, choose=self.choose
        )

    def _added_before(self, key: str | None, to: object, rows: Mapping[str, Any]) -> int | None:
        """How many rows this key added, if it has been used. Other rows under it are refused, and not lost."""
        for event in [] if key is None else self.answering.vault.events(team=OWNER, key=key):
            if event.kind != ROWS_ADDED or event.question.get("to") != to:
                raise taken_key(str(key), event)
            try:
                new = self._read(rows)
            except InputError:  # As a retry's ids are, since the holdout has them.
                return int(event.question["count"])
            if new.ids.are_positions and event.number in self._batches_like(new):
                return len(new.ids)
            raise InputError(
                f"The key {quoted(str(key))} added other rows, at event {event.number}. Nothing was added. Give each "
                "batch a key of its own."
            )
        return None

    def _group_names(self) -> list[str]:
        if (names := self.sample.group_names) is None and self.sample.settings.grouped:
            raise InputError(
                "This vault did not keep the names of its groups, so it cannot tell whether a new row joins one, "
                "and would count such a group twice. Make a second vault from rows of new groups alone."
            )
        return names or []

    def _refuse_repeated(self, new: Solution) -> None:
        """Rows with no ids are told from earlier ones by their labels. Items are, by a question in between."""
        size, alike = len(new.ids), self._batches_like(new)
        if new.labels is None:
            alike = [event for event in alike if 0 < event == self.answering.vault.tally().events]
        if alike and size >= _FEWEST_TO_TELL:
            raise InputError(
                f"These {size:,} rows have no ids, and look like rows that the holdout has already, which must not "
                f"count twice. Nothing was added. If they are new, give this call a {named('key')} of its own."
            )

    def _batches_like(self, new: Solution) -> list[int]:
        """The events, or 0 for the creation, that brought in as many rows with the same labels."""
        old, size = self.sample.columns, len(new.ids)
        sizes = {it.number: it.question["count"] for it in self.answering.vault.events(kind=ROWS_ADDED)}
        sizes = {0: old.count - sum(sizes.values())} | sizes
        return [
            event
            for (event, had), end in zip(sizes.items(), accumulate(sizes.values()), strict=True)
            if had == size
            and (old.labels is None or _are_equal(old.labels[np.arange(end - size, end)], new.labels))
        ]


def _are_equal(first: Any, second: Any) -> bool:
    both = concatenated([first, second])
    values = both if isinstance(both, np.ndarray) else both.codes
    return bool(np.array_equal(values[: len(first)], values[len(first) :]))


def _joined(old: Any, new: Any) -> Any:
    return None if old is None else concatenated([old, new])


def _usage(columns: Columns) -> Integers:
    return np.full(columns.count, SCORED, np.int8) if columns.usage is None else columns.usage.astype(np.int8)


def _units(settings: Settings) -> str:
    return "groups" if settings.grouped else "rows"
