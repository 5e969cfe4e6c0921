"""The guarded holdout, as its users see it. Each method checks its arguments and hands them to the `Service`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Self

from peekless._errors import InputError, PeeklessError, StorageError
from peekless._holdout.asking import Asking
from peekless._holdout.mechanisms.reveal import Reveal
from peekless._holdout.mechanisms.scoring import own_customs
from peekless._holdout.metrics.custom import CustomMetric
from peekless._holdout.record.events import Event
from peekless._holdout.record.status import Status
from peekless._holdout.record.verify import Verification
from peekless._holdout.requests import Request
from peekless._holdout.service import Asker, Service
from peekless._holdout.service.checking import verify_vault
from peekless._holdout.store.folders import as_folder
from peekless._holdout.store.vault import Vault
from peekless._shared.checks import switch
from peekless._shared.text import quoted
from peekless._tables.layout import ItemScore

PathLike = str | os.PathLike[str]
Choose = Iterable[str] | Mapping[str, str]


class Holdout(Asking):
    """A test set that counts the bits it releases, and turns the count into intervals.

    With probability at least `confidence`, no claim that it makes is false, however the questions are chosen from
    earlier answers and however many there are. `reveal` and each `renew` have their own δ = 1 − `confidence`.
    `status().assumptions` says what that rests on.

    Make one with `Holdout.create`, or open one with `Holdout.open`. Its questions share three arguments:

    - **predictions** are a list or an array in the order of the rows; or a dict, a pandas or polars object or
      the path of a file, joined on id. For a holdout of items they are each item's score, from 0 to 1.
      They may also be a function. It is called with a list of ids, first those of the dev rows and then those of
      the scored rows, and returns predictions for just those. It is never given the reserve before `reveal`.
      If it raises on the dev rows, the error reaches you and nothing is spent. If it raises on the scored rows,
      the answer says only that it `failed`, and is charged.
    - **guess** is the score that you expect, such as your own validation score. A good guess makes the answer
      cheaper, and so later intervals narrower. A bad one never makes a claim false. It defaults to the dev score.
    - **key** makes a retry safe. A second request with the same key is not scored, whatever its predictions. It
      gets the first one's answer for free, with `replayed` set.

    Examples:
        >>> labels = [0, 1] * 5000
        >>> holdout = Holdout.create(None, labels=labels, classes=[0, 1])
        >>> answer = holdout.submit(labels[:8000] + [0] * 2000)
        >>> answer.best_score, answer.low < 0.9 < answer.high
        (0.9, True)
    """

    _service: Service

    def __init__(self, *_: object, **__: object) -> None:
        raise InputError("Make a holdout with Holdout.create(...), or open one with Holdout.open(...).")

    @classmethod
    def create(
        cls,
        vault: PathLike | None,
        *,
        labels: Any = None,
        items: Any = None,
        ids: Any = None,
        metric: str | CustomMetric | ItemScore | None = None,
        other_metrics: Iterable[str | CustomMetric | ItemScore] = (),
        classes: Iterable[object] | None = None,
        value_range: tuple[float, float] | None = None,
        binary: bool = False,
        groups: Any = None,
        weights: Any = None,
        slices: Any = None,
        inputs: Any = None,
        only: str | None = None,
        dev: Any = None,
        reserve: Any = None,
        step: float | None = None,
        confidence: float = 0.95,
        retire_at: float | None = None,
        teams: int | None = None,
        id_column: str | None = None,
        target_column: str | None = None,
        empty_is_wrong: bool = False,
        absent_is_worst: bool = False,
        choose: Choose = (),
    ) -> Self:
        """Make a holdout from labels, to score predictions; or from items, to take a score for each item.

        Args:
            vault: A new folder to keep it in. With None it lives in memory, and is lost with this process.
            labels: The right answers: values, a table or a file.
            items: In place of labels: a count, a list of ids, or a file or an evaluation log that lists them.
            ids: An id for each label, if `labels` has none. By default, rows are numbered from 0.
            metric: The main metric, which `submit` climbs: a name or a `CustomMetric`. The default is accuracy,
                or for items their mean score.
            other_metrics: More metrics that questions may name. For items, these and `metric` are the scores that
                each item gets: names such as "acc", for scores from 0 to 1, or `ItemScore`s.
            classes: All the classes, with the positive one last. By default they are read from the labels, and
                their list is taken to be public. "auto" also takes the last in sorted order for the positive one,
                "exact" keeps every spelling apart, and "text" takes open-ended answers.
            value_range: The least and the greatest label, for regression. Intervals need it.
            binary: Every item's score is 0 or 1, which gives narrower intervals.
            groups: A column's name, or each row's group. The rows of a group count as one unit.
            weights: A column's name, or each row's weight. False says that a column called "weight" holds none.
            slices: Parts of the rows that questions may name: a dict of names and masks, or the names of columns,
                each of which makes a slice "COLUMN=VALUE" for every value. Make them from inputs, not labels.
            inputs: What `dev` shows with each dev row: the names of columns, or a dict of names and values.
            only: Which rows of a table to take, as in "split=test"; or "all", where a column seems to split them.
            dev: The share of all rows that are open to everyone, labels included; or a mask of them. A pandas
                Series, here as elsewhere, is matched by its index to pandas labels, or else to the ids.
            reserve: The share of all rows that stay secret until `reveal`; or a mask of them.
            step: The width of the cells in which the main metric is released. The default suits the rows.
            confidence: The chance that no claim is ever false.
            retire_at: Refuse all questions once the half-width of an estimate could pass this. That is of the main
                metric on all rows: a slice's or another metric's can be wider.
            teams: At most so many teams take part and share no results, so each has its own count of bits.
            id_column: The column of ids, where the table leaves a doubt.
            target_column: The column of labels, where the table leaves a doubt.
            empty_is_wrong: An empty prediction scores the worst, and is not refused.
            absent_is_worst: An item with no score gets the worst of its range, and is not refused.
            choose: What to read from evaluation logs that hold several metrics or models, as in {"metric": "acc"}.

        Returns:
            The holdout, open.

        Raises:
            InputError: A setting or the data was refused.
            StorageError: The folder is taken, or cannot be made.

        Examples:
            >>> labels, women = [0, 1, 1, 0] * 5000, [True, False] * 10000
            >>> holdout = Holdout.create(
            ...     "vault", labels=labels, classes=[0, 1], other_metrics=["log_loss"],
            ...     slices={"women": women}, dev=0.3, reserve=0.2,
            ... )
            >>> holdout.status().rows
            10000
        """
        from peekless._holdout.rows.creation import create_vault
        from peekless._holdout.rows.order import Order

        order = Order(
            labels=labels, items=items, ids=ids, metric=metric, other_metrics=other_metrics, classes=classes,
            value_range=value_range, binary=binary, groups=groups, weights=weights, slices=slices,
            dev=dev, reserve=reserve, step=step, confidence=confidence, retire_at=retire_at, teams=teams,
            id_column=id_column, target_column=target_column, empty_is_wrong=empty_is_wrong,
            absent_is_worst=absent_is_worst, choose=_choices(choose), inputs=inputs, only=only,
        )  # fmt: skip
        made = create_vault(None if vault is None else as_folder(vault), order)
        return cls._over(Service(made, order.customs))

    @classmethod
    def open(
        cls,
        vault: PathLike,
        *,
        metric: CustomMetric | Iterable[CustomMetric] | None = None,
        choose: Choose = (),
    ) -> Self:
        """Open a stored holdout. Many threads and processes may use it at once.

        Args:
            vault: The folder that it was made in.
            metric: The `CustomMetric` that it was made with, if any, or a list of several. A vault cannot hold code.
            choose: What to read from evaluation logs that hold several metrics or models, as in {"metric": "acc"}.

        Returns:
            The holdout, open.

        Raises:
            StorageError: There is no vault there, or it is damaged or from a newer release.
            InputError: `metric` is not the vault's own.

        Examples:
            >>> Holdout.create("vault", items=10_000).close()
            >>> with Holdout.open("vault") as holdout:
            ...     holdout.status().bits
            0.0
        """
        choices, opened = _choices(choose), Vault.open(as_folder(vault))
        return cls._over(Service(opened, own_customs(opened.first_settings, metric), choices))

    @property
    def dev_ids(self) -> Sequence[int | str]:
        """The ids of the dev rows, sorted. They are numbers if all look like numbers and were not given as text."""
        return self._service.dev_ids()

    def add_rows(
        self,
        *,
        labels: Any = None,
        items: Any = None,
        ids: Any = None,
        groups: Any = None,
        weights: Any = None,
        slices: Any = None,
        inputs: Any = None,
        to: Literal["reserve", "scored", "dev"] | None = None,
        key: str | None = None,
    ) -> None:
        """Add new rows. The count of bits carries on, and old claims stand.

        From then on predictions must cover the new rows too, and an entry must be given again to be revealed.
        Unless the rows are sealed, the Ladder starts again and each baseline must be stored again.

        Args:
            labels: The new rows' right answers, for a holdout of labels.
            items: The new items, for a holdout of items.
            ids: An id for each new label. Rows that were numbered from 0 go on being numbered.
            groups: Each new row's group, if the holdout has groups. A row may join a group that is there.
            weights: Each new row's weight, if the holdout has weights.
            slices: Which new rows are in each slice that was given as a mask.
            inputs: The new rows' inputs by name, if the holdout has any. Columns are read again unasked, for
                groups, weights and slices too.
            to: "reserve" seals the rows, so that no question wears them until `renew` or `reveal`; or "scored" or
                "dev". By default they are split by the shares that the holdout was made with.
            key: A request key. A retry with the same key adds nothing. Rows with no ids that look like earlier
                ones need a new key, since they may be the same rows.

        Raises:
            InputError: The rows were refused, or a run is in progress. The holdout is as it was.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> holdout.add_rows(items=2000, to="reserve", key="2027-01")
            >>> holdout.status().reserve_rows
            2000
        """
        rows = {"labels": labels, "items": items, "ids": ids, "groups": groups, "slices": slices}
        self._service.row_changes().add(rows | {"weights": weights, "inputs": inputs}, to, key)

    def add_slices(self, slices: Any, *, table: Any = None) -> None:
        """Name more parts of the rows, for questions to ask about. It releases nothing.

        Args:
            slices: A dict of names and masks, each with a value for every row; or the names of columns of `table`,
                each of which makes a slice "COLUMN=VALUE" for every value. Make them from inputs, not labels.
            table: A table or a file with those columns, which is joined on id.

        Raises:
            InputError: The slices were refused, a name is taken, or a run is in progress.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> holdout.add_slices({"short": [True, False] * 5000})
            >>> holdout.status().slices
            ('short',)
        """
        self._service.row_changes().add_slices(slices, table)

    def move_to_dev(self, count: int) -> None:
        """Open some scored rows, chosen at random, as dev rows. It costs those rows, and the bits carry on.

        Old claims stand, and baselines need not be given again. The leader is scored again beside the next entry.

        Args:
            count: How many rows to open, or how many groups if the holdout has groups.

        Raises:
            InputError: No scored row would be left, or a run is in progress. The holdout is as it was.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> holdout.move_to_dev(200)
            >>> len(holdout.dev_ids), holdout.status().rows
            (200, 9800)
        """
        self._service.row_changes().move_to_dev(count)

    def renew(self, keep: float = 0) -> None:
        """Begin a new edition at 0 bits: the reserve becomes the scored rows, and the worn rows become dev rows.

        Each edition's claims hold together at the holdout's confidence, apart from other editions'. The history,
        baselines, slices and teams carry over. So does the leader, which is scored again beside the next entry.
        A baseline or a leader that has no predictions for the new scored rows must be given again.

        Args:
            keep: The share of the reserve that stays sealed, for the next renewal or for `reveal`.

        Raises:
            InputError: There is no reserve, or a run is in progress. The holdout is as it was.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=30_000, reserve=2 / 3)
            >>> holdout.renew(keep=0.25)
            >>> status = holdout.status()
            >>> status.edition, status.rows, status.reserve_rows, status.dev_rows
            (2, 15000, 5000, 10000)
        """
        self._service.row_changes().renew(keep)

    def withdraw(self, entry: str | int) -> None:
        """Take an entry off the Ladder and the board. Its bits stay spent, and the leader before it leads again.

        An entry that was no better than a withdrawn leader may yet be the best: submit it again.

        Args:
            entry: Its name, or its number in `history`.

        Raises:
            InputError: There is no such entry, or several have this name.
            ClosedError: The holdout was revealed.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> _ = holdout.submit([0.5] * 10_000, name="real"), holdout.submit([1.0] * 10_000, name="slip")
            >>> holdout.withdraw("slip")
            >>> holdout.status().leader
            'real'
        """
        self._service.withdraw(entry)

    def reveal(
        self,
        entries: Iterable[str | int] | Mapping[str | int, Any] | Callable[..., Any] | None = None,
        *,
        skip_failed: bool = False,
    ) -> Reveal:
        """Close the holdout for good, and score entries once on the reserve.

        The reveal has its own δ: its intervals hold together at the holdout's confidence, apart from earlier claims.

        Args:
            entries: Names, or numbers from `history`. By default, each team's choice or else its leader; or, with
                no teams, your own leader. An entry that came from a function must be run on the reserve. Pass that
                function alone for the leader, or a dict from names to functions, with None for an entry whose
                predictions are stored. A candidate that was sent to the host's harness is run again unasked.
            skip_failed: Leave out entries that cannot be scored or whose run fails, and rank the others.

        Returns:
            The final standings. Every later call returns the same ones, with any corrected labels.

        Raises:
            InputError: There is no reserve, an entry is unknown or lacks added rows, or a function failed.
            ClosedError: The finalists were fixed by an earlier call, and these are others.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000, reserve=0.5)
            >>> _ = holdout.submit([0.75] * 10_000, name="first")
            >>> holdout.reveal().score
            0.75
        """
        return self._service.reveal(entries, switch("skip_failed", skip_failed))

    def correct_label(self, id: object, label: object) -> None:
        """Record a corrected label. It counts in the reveal and from the next edition, and not before.

        Args:
            id: The row's id.
            label: Its right answer.

        Raises:
            InputError: The id or the label was refused, or the holdout has no labelled reserve.

        Examples:
            >>> holdout = Holdout.create(None, labels=[0, 1] * 5000, classes=[0, 1], reserve=0.5)
            >>> holdout.correct_label(7, 0)
            >>> holdout.history()[-1].kind
            'correction/1'
        """
        self._service.correct_label(id, label)

    def status(self) -> Status:
        """See where the holdout stands. It releases nothing new.

        Returns:
            The leader and its interval, the count of bits, and what the claims assume.

        Examples:
            >>> Holdout.create(None, items=10_000).status().submissions
            0
        """
        return self._service.status()

    def history(self) -> list[Event]:
        """List every question and answer so far. It releases nothing new.

        Returns:
            The events, oldest first.

        Examples:
            >>> holdout = Holdout.create(None, items=10_000)
            >>> _ = holdout.submit([0.75] * 10_000)
            >>> [event.kind for event in holdout.history()]
            ['ladder/1']
        """
        return self._service.vault.events()

    def report(self) -> str:
        """Make the report: the best models and their intervals, the bits, and the assumptions. It releases nothing new.

        Returns:
            One self-contained HTML page, as text. A notebook displays it.

        Examples:
            >>> from pathlib import Path
            >>> _ = Path("report.html").write_text(Holdout.create(None, items=10_000).report(), encoding="utf-8")
        """
        from peekless._report.html.page import Report, report_page

        folder = self._service.vault.folder
        return Report(
            report_page(folder.resolve().name if folder else "Holdout", *self._service.status_and_record())
        )

    def verify(self, *, strict: bool = True) -> Verification:
        """Recompute every bit count and interval from the public record, and check the vault's file.

        Args:
            strict: Raise if anything is wrong. With False, the result says what is.

        Returns:
            Whether the record holds, and how many events and bits it has.

        Raises:
            StorageError: The vault is damaged or was edited, and `strict` is true.

        Examples:
            >>> Holdout.create(None, items=10_000).verify(strict=False)
            Verification(ok=True, events=0, bits=0.0)
        """
        try:
            return verify_vault(self._service.vault)
        except StorageError as error:
            if strict:
                raise
            return Verification(False, 0, 0.0, str(error))

    def close(self) -> None:
        """Let go of the vault's file, as leaving a `with` block does. A holdout in memory is then lost.

        Examples:
            >>> Holdout.create("vault", items=10_000).close()
        """
        self._service.close()

    def __repr__(self) -> str:
        vault = self._service.vault
        place = "in memory" if vault.folder is None else f"at {quoted(str(vault.folder), 200)}"
        settings = vault.last_seen_period.settings
        with suppress(PeeklessError):  # One that is closed or damaged still shows itself.
            settings = vault.settings
        return f"<Holdout {place}: {settings.metric}, {settings.rows:,} scored rows, step {settings.step}>"

    # A copy with its own count of bits would void the guarantee, so every copy is a reference.
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Callable[..., "Holdout"], tuple[Any, ...]]:
        service = self._service
        if service.vault.folder is None:
            raise InputError(
                "A holdout in memory cannot go to another process: the copy would forget what is spent. "
                "Give Holdout.create a folder."
            )
        return _reopen, (str(service.vault.folder), service.customs, service.choose, service.asker.team)

    @classmethod
    def _over(cls, service: Service) -> Self:
        holdout = cls.__new__(cls)
        holdout._service = service
        return holdout

    def _ask(self, request: Request) -> Any:
        return self._service.answer(request)


def service_of(holdout: Holdout) -> Service:
    """The inner interface, for the commands, the server and the integrations."""
    return holdout._service


def holdout_over(service: Service) -> Holdout:
    """The public face of a service, such as one that asks as a team."""
    return Holdout._over(service)


def _reopen(folder: str, custom: Any, choose: tuple[str, ...], team: str) -> Holdout:
    return holdout_over(service_of(Holdout.open(folder, metric=custom, choose=choose)).as_asker(Asker(team)))


def _choices(choose: object) -> tuple[str, ...]:
    if choose is None or (isinstance(choose, tuple) and not choose):
        return ()
    from peekless._tables.logs.choice import choice_texts  # Importing the log readers takes time.

    return choice_texts(choose)
