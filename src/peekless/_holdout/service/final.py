"""Closes a holdout and scores its finalists on the reserve."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from peekless._errors import ClosedError, InputError
from peekless._holdout.harness.evaluator import Evaluator
from peekless._holdout.harness.function import as_source
from peekless._holdout.harness.reading import Reader
from peekless._holdout.mechanisms.measuring import measure
from peekless._holdout.mechanisms.reveal import Closing, Finalist, Reveal
from peekless._holdout.record import codecs
from peekless._holdout.record.entries import Entry, why_not
from peekless._holdout.record.events import REVEAL
from peekless._holdout.service.answering import Answering
from peekless._holdout.service.finalists import default_finalists, entries_of
from peekless._holdout.service.keeping import on_the_reserve
from peekless._holdout.store import entries, hosting, queue
from peekless._holdout.store.packing import pack
from peekless._holdout.store.sample import Sample
from peekless._holdout.store.vault import Vault
from peekless._shared.spelling import option
from peekless._tables.notices import warn
from peekless._tables.solution import RESERVE

_MOST_LISTED = 10


@dataclass(frozen=True, repr=False)
class _Plan:
    """The finalists; and for those that must be run, what runs them."""

    finalists: Sequence[Entry]
    evaluators: Mapping[tuple[int, int], tuple[Evaluator, Reader]]
    left_out: Sequence[str]


@dataclass(frozen=True, repr=False)
class Final:
    """`reader_for` gives the main metric's reader, with some more choices of what to take from logs."""

    answering: Answering
    sample: Sample
    reader_for: Callable[[Sequence[str]], Reader]

    def reveal(self, wanted: object, skip_failed: bool) -> None:
        """Close, commit that, then score. Once there are standings, it changes nothing.

        `wanted` is None, names and numbers, a mapping from those to evaluators, or one evaluator. With
        `skip_failed`, entries that cannot be scored or whose run fails are left out, as long as another is scored.
        """
        vault = self.answering.vault
        if not self.sample.settings.reserve_rows:
            raise InputError(
                "This holdout has no reserve to reveal, and stays open. Its leader's interval is in `status`. "
                f"""To get one, add rows with {option("to", '"reserve"')}."""
            )
        with vault.database.reading():
            if revealed(vault):
                self._plan(wanted, skip_failed, last_closing(vault))
                return
        with vault.database.writing():
            self.answering.charge_abandoned()
            if (earlier := last_closing(vault)) is None:
                hosting.refuse_early_reveal(vault)
            plan = self._plan(wanted, skip_failed, earlier)
            if revealed(vault):
                return
            self._check_sources(plan)
            for line in plan.left_out:
                warn(f"{line}. It is left out.")
            finalists = [Finalist(it.team, it.name, *it.place) for it in plan.finalists]
            closing = Closing(finalists, bool(plan.evaluators), earlier.tries + 1 if earlier else 0)
            number = self.answering.note(Closing.TAG, closing, closed=True)
            if not plan.evaluators:
                self._score(closing, [])
                return
        packed = self._run(plan, skip_failed)
        unscored = plan.evaluators.keys() - packed
        failed = [at for at, entry in enumerate(plan.finalists) if entry.place in unscored]
        with vault.database.writing():
            if vault.events(kind=Closing.TAG, last=1)[0].number != number:
                raise ClosedError(
                    "Another reveal began while this one ran, and takes its place. Reveal again to see it."
                )
            for entry in plan.finalists:
                if entry.place in packed:
                    entries.keep(vault, entry, "reserve", packed[entry.place])
            self._score(closing, failed)
        for at in failed:
            warn(f"The run of {plan.finalists[at].title} failed on the reserve. It is left out.")

    def rescore(self) -> None:
        """Score the same finalists again, after a label was corrected."""
        vault = self.answering.vault
        closing, (last,) = last_closing(vault), vault.events(kind=REVEAL, last=1)
        assert closing is not None
        self._score(closing, last.outcome.get("failed", ()))

    def _plan(self, wanted: object, skip_failed: bool, earlier: Closing | None) -> _Plan:
        vault, period = self.answering.vault, self.sample.period
        named, given = _named(vault, wanted, earlier)
        reasons = {
            it.place: f"The entry {it.title} {reason}"
            for it in named
            if (reason := why_not(replace(it, by_run=True) if it.place in given else it, period))
        }
        fixed = earlier and {(it.number, it.position) for it in earlier.finalists}
        if fixed:
            reasons = {place: reason for place, reason in reasons.items() if place not in fixed}
        finalists = [it for it in named if it.place not in reasons]
        if fixed and {it.place for it in (finalists if skip_failed else named)} != fixed:
            raise ClosedError(
                "This holdout is closed, and its finalists are fixed. Reveal without naming entries."
            )
        if reasons and not (skip_failed and finalists):
            listed = ". ".join(list(reasons.values())[:_MOST_LISTED])
            mend = "Give the teams time to submit again" if named[0].team else "Submit again"
            raise InputError(
                f"{listed}. The holdout stays open. {mend}, or choose other entries.{_skip_hint() if finalists else ''}"
            )
        reader = self.reader_for(()) if given else None
        evaluators = {place: (it, reader) for place, it in given.items() if reader and place not in reasons}
        candidates = [it for it in finalists if it.place not in given and it.candidate is not None]
        return _Plan(finalists, evaluators | self._hosted(candidates), list(reasons.values()))

    def _hosted(self, finalists: Sequence[Entry]) -> dict[tuple[int, int], tuple[Evaluator, Reader]]:
        """Stored candidates are run again by the host's harness."""
        vault = self.answering.vault
        if not finalists or not vault.fact("harness"):
            return {}
        from peekless._holdout.harness.hosted import Candidate, HostedHarness, Registration

        registered = replace(vault.fact("harness", Registration), answer_after=None)
        reader = self.reader_for(registered.choose)
        return {
            it.place: (HostedHarness(registered, Candidate(*queue.candidate(vault, it.candidate))), reader)
            for it in finalists
            if it.candidate is not None
        }

    def _check_sources(self, plan: _Plan) -> None:
        for entry in plan.finalists:
            if entry.place in plan.evaluators:
                evaluator, reader = plan.evaluators[entry.place]
                if not self.sample.settings.dev_rows:
                    evaluator.check_untried(reader)
                evaluator.check(reader)
            elif entry.kept not in ("all", "reserve"):
                mend = (
                    "Its candidate is stored, and the harness that runs it was removed. Register that again, with "
                    "`peekless harness set`."
                    if entry.candidate is not None
                    else "Give the command that runs it, as in `peekless reveal VAULT -- COMMAND...`, or pass its "
                    "function to reveal."
                )
                raise InputError(
                    f"The entry {entry.title} came from a run, and has not been evaluated on the reserve. {mend}"
                )

    def _run(self, plan: _Plan, skip_failed: bool) -> dict[tuple[int, int], bytes]:
        """What the evaluators that succeed give on the reserve.

        A try that ends without standings names nobody. Which run failed may depend on the reserve, and the next
        try could make use of it.
        """
        packed, left = {}, len(plan.finalists)
        for place, (evaluator, reader) in plan.evaluators.items():
            values = evaluator.on_secret_rows(reader, self.sample.columns.numbers(RESERVE))
            if values is not None:
                packed[place] = pack(values)
                continue
            left -= 1
            if not (skip_failed and left):
                where = "; its output is in the vault, under runs/" if reader.runs else ""
                raise InputError(
                    f"The {evaluator.NOUN} failed on the reserve, so there is no score{where}. The holdout is "
                    f"closed. Mend it and reveal again, for a slightly wider interval.{_skip_hint() if left else ''}"
                )
        return packed

    def _score(self, closing: Closing, failed: Sequence[int]) -> None:
        """Score the finalists' stored predictions against the reserve's labels as they stand."""
        vault, scoring, rows = (
            self.answering.vault,
            self.answering.scoring,
            self.sample.corrected().rows(RESERVE),
        )
        scored = (entries.at(vault, it.number, it.position) for it in closing.without(failed))
        measured = (measure(scoring, rows, on_the_reserve(vault, self.sample, it)) for it in scored)
        outcome = closing.outcome(scoring, measured, vault.count(REVEAL), failed)
        result = closing.standings(scoring, outcome)
        self.answering.note(REVEAL, {}, outcome, result)


def last_closing(vault: Vault) -> Closing | None:
    return next(
        (msgspec.convert(it.question, Closing) for it in vault.events(kind=Closing.TAG, last=1)), None
    )


def revealed(vault: Vault) -> Reveal | None:
    """The results on the reserve, with entries ranked, if there are any yet."""
    return next((codecs.decode_reveal(it.answer) for it in vault.events(kind=REVEAL, last=1)), None)


def _named(
    vault: Vault, wanted: object, earlier: Closing | None
) -> tuple[list[Entry], dict[tuple[int, int], Evaluator]]:
    """The entries that are asked for, and the evaluators that were given for them."""
    if wanted is None or isinstance(sole := as_source(wanted), Evaluator):
        fixed = earlier and [entries.at(vault, it.number, it.position) for it in earlier.finalists]
        found = fixed or default_finalists(vault)
        if wanted is not None and found[1:]:
            raise InputError("A function or a harness command scores one entry. Choose the one that it runs.")
        sources = [None if wanted is None else sole] * len(found)
    else:
        listed = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        found = entries_of(vault, listed)
        sources = (
            list(map(as_source, wanted.values())) if isinstance(wanted, Mapping) else [None] * len(found)
        )
    if not found:
        raise InputError("There is no entry to reveal, so the holdout stays open. Submit one first.")
    if not all(it is None or isinstance(it, Evaluator) for it in sources):
        raise InputError("reveal takes a function of ids for an entry, or None for its stored predictions.")
    given = {entry.place: it for entry, it in zip(found, sources, strict=True) if isinstance(it, Evaluator)}
    return sorted(set(found), key=lambda entry: entry.place), given


def _skip_hint() -> str:
    return f" To rank only the others, add {option('skip_failed', 'True')}."
