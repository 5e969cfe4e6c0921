"""One asker's way into one holdout: it reads and measures what was sent, and hands the question on to be answered."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from peekless._errors import InputError
from peekless._holdout.harness.evaluator import Evaluator, warn_of_failure
from peekless._holdout.harness.function import as_source
from peekless._holdout.harness.reading import Reader
from peekless._holdout.mechanisms.baseline import BaselineRun, SetBaseline
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.question import Question
from peekless._holdout.mechanisms.reveal import Reveal
from peekless._holdout.mechanisms.scoring import MAIN, Scoring, Target
from peekless._holdout.metrics.custom import CustomMetric
from peekless._holdout.record.codecs import is_charged
from peekless._holdout.record.entries import Entry
from peekless._holdout.record.events import CORRECTION, Record
from peekless._holdout.record.settings import Settings
from peekless._holdout.record.standings import Standings, standings
from peekless._holdout.record.status import Status
from peekless._holdout.requests import DevRequest, Request
from peekless._holdout.service import dev
from peekless._holdout.service.answering import Answering, Asker, Evidence
from peekless._holdout.service.checking import verify_vault
from peekless._holdout.service.final import Final, revealed
from peekless._holdout.service.keeping import Keeping
from peekless._holdout.service.measuring import Measuring, form_of_a_run
from peekless._holdout.service.opponents import measured_opponent, naming, opponent
from peekless._holdout.service.replays import stored_answer
from peekless._holdout.service.summary import status_of
from peekless._holdout.service.withdrawing import withdraw
from peekless._holdout.store import entries, hosting, runs
from peekless._holdout.store.sample import Sample
from peekless._holdout.store.vault import Vault
from peekless._shared.text import quoted
from peekless._tables.ids import Ids
from peekless._tables.layout import Layout, Wanted
from peekless._tables.solution import DEV, SCORED, read_label

if TYPE_CHECKING:
    from peekless._holdout.service.changes import RowChanges

_MOST_CAUGHT_UP = 50


@dataclass(repr=False)
class _Cache:
    """What every asker in this process shares, each with the state of the vault that it is for."""

    present: tuple[Scoring, Sample] | None = None
    standings: tuple[tuple[int, int], Standings] | None = None


@dataclass(frozen=True, repr=False)
class Service:
    """`customs` hold metrics' code, and `choose` says what to read from logs. `vault` is for public facts."""

    vault: Vault
    customs: tuple[CustomMetric, ...] = ()
    choose: tuple[str, ...] = ()
    asker: Asker = field(default_factory=Asker)
    _cache: _Cache = field(default_factory=_Cache)

    def as_asker(self, asker: Asker, choose: tuple[str, ...] | None = None) -> Self:
        return replace(self, asker=asker, choose=self.choose if choose is None else choose)

    @property
    def scoring(self) -> Scoring:
        return self._present()[0]

    @property
    def settings(self) -> Settings:
        return self.vault.settings

    @property
    def ids(self) -> Ids:
        """Every id. They are public, but their order is not."""
        return self._present()[1].ids

    @property
    def layout(self) -> Layout:
        return self._layout(self.vault.settings, ())

    def answer(self, request: Request) -> Any:
        """Each of the request's sources is predictions, a function of ids or an `Evaluator`."""
        scoring, sample = self._present()
        if isinstance(request, DevRequest):
            target = request.target(scoring)
            reader = self._reader(scoring, sample, [target], request.column)
            return dev.on_dev_rows(scoring.of(target), sample, reader, as_source(request.source))
        question, key = request.question(scoring), getattr(request, "key", None)
        answer = self._ask(scoring, sample, question, request.sources, key, getattr(request, "column", None))
        if not isinstance(question, SetBaseline):
            return answer
        if answer.failed:
            raise InputError(
                f"The run failed, and that was charged. No baseline {quoted(question.name)} was stored."
            )
        return replace(answer, version=len(entries.baselines(self.vault, question.name)))

    def ask(self, question: Question, sources: Sequence[object], key: str | None = None) -> Any:
        return self._ask(*self._present(), question, sources, key, None)

    def check(self, request: Request) -> None:
        """Raise now all that would refuse a request, short of reading or running its sources. It spends nothing."""
        scoring, sample = self._present()
        if isinstance(request, DevRequest):
            self.check_metric([request.target(scoring)])
            dev.need_dev_rows(sample)
            return
        question = request.question(scoring)
        self.check_metric(question.targets)
        with self.vault.database.reading():
            for name in question.baselines:
                opponent(self.vault, sample.period, self.asker.team, name)
            self._answering(scoring, sample).admit()

    def fail_run(self, number: int) -> None:
        """Charge a queued run as a failure, if it has started on the scored rows and has no answer."""
        with self.vault.database.writing():
            for run in runs.started(self.vault):
                if run.number == number:
                    self._answering(*self._present()).fail(run)

    def dev_ids(self) -> Sequence[int | str]:
        scoring, sample = self._present()
        return dev.dev_ids(sample, self._reader(scoring, sample, []))

    def reveal(self, wanted: object, skip_failed: bool = False) -> Reveal:
        self._final().reveal(wanted, skip_failed)
        final = self.revealed()
        assert final is not None
        return final

    def revealed(self) -> Reveal | None:
        """The final standings, if there are any yet."""
        return self.standings().final

    def withdraw(self, wanted: object) -> Entry:
        return withdraw(self._answering(*self._present()), wanted)

    def correct_label(self, id: object, label: object) -> None:
        scoring, sample = self._present()
        if self.layout.expects == "score" or not scoring.settings.reserve_rows:
            raise InputError(
                "A correction counts only from the reveal or the renewal of a labelled reserve, and this holdout "
                "has none. Earlier answers stand as they are."
            )
        row, corrected = sample.ids.find(id), read_label(label, self.layout)
        with self.vault.database.writing():
            sample.put_correction(self._answering(scoring, sample).note(CORRECTION, {}), row, corrected)
            if revealed(self.vault):
                self._final().rescore()

    def row_changes(self) -> "RowChanges":
        from peekless._holdout.service.changes import RowChanges

        scoring, sample = self._present()
        return RowChanges(
            self._answering(scoring, sample), sample, self.customs, self.choose, self.check_metric
        )

    def standings(self) -> Standings:
        vault = self.vault
        with vault.database.reading():
            state, cached = (vault.tally().events, hosting.count_members(vault)), self._cache.standings
            if cached is None or cached[0] != state:
                is_near = (
                    cached and cached[0][1] == state[1] and 0 < state[0] - cached[0][0] <= _MOST_CAUGHT_UP
                )
                found = self._caught_up(cached[1], cached[0][0]) if cached and is_near else None
                found = found or standings(
                    vault.period, hosting.teams(vault), vault.positions(), revealed(vault)
                )
                self._cache.standings = cached = state, found
        return cached[1]

    def status(self, only: str | None = None) -> Status:
        """With `only`, it is as if no other team had submitted."""
        with self.vault.database.reading():
            scoring, sample = self._present()
            if only is None:
                return status_of(self.vault, scoring, self.standings(), None)
            own = self.vault.position(only)
            alone = standings(sample.period, [only] if only else [], {only: own} if own else {}, None)
            return status_of(self.vault, scoring, alone, only)

    def status_and_record(self) -> tuple[Status, Record, Standings]:
        """All as of one moment."""
        with self.vault.database.reading():
            return self.status(), self.vault.record(), self.standings()

    def backup(self, folder: Path) -> None:
        self.vault.backup(folder, verify_vault)

    def check_can_ask(self) -> None:
        """Raise now if any question would be refused. It spends nothing."""
        self.check_metric()
        with self.vault.database.reading():
            self._answering(*self._present()).admit()

    def check_metric(self, targets: Sequence[Target] = (MAIN,)) -> None:
        settings = self.vault.first_settings
        lacking = {it.name for it in settings.customs} - {it._stored_name for it in self.customs}
        if lacking and any((it.metric or settings.metric) in lacking for it in targets):
            raise InputError(
                "This holdout has a custom metric, whose code a vault cannot hold. Score from Python, after "
                "Holdout.open(vault, metric=your_metric)."
            )

    def load(self) -> None:
        """Read the secrets now, so that a damaged vault is noticed before the first question."""
        self._present()[1].columns.rows(SCORED)

    def close(self) -> None:
        self.vault.database.close()

    def _ask(
        self,
        scoring: Scoring,
        sample: Sample,
        question: Question,
        sent: Sequence[object],
        key: str | None,
        column: str | None,
    ) -> Any:
        vault, team, answering = self.vault, self.asker.team, self._answering(scoring, sample)
        sources = [as_source(source) for source in sent]
        evaluators = [source for source in sources if isinstance(source, Evaluator)]
        if evaluators:
            question = replace(question, may_fail=True)
        if (earlier := stored_answer(vault, team, key, question)) is not None:
            return earlier
        reader = self._reader(scoring, sample, question.targets, column)
        is_baseline, form, stored = isinstance(question, SetBaseline), None, []
        if evaluators and isinstance(question, Submit | SetBaseline):
            form = form_of_a_run(scoring, is_baseline)
        if evaluators and is_baseline:
            reader = replace(reader, wanted=replace(reader.wanted, scores=reader.layout.score_names))
        measuring = Measuring(scoring, sample, reader, question.targets, form)
        if names := question.baselines:
            with vault.database.reading():
                opponents = [opponent(vault, sample.period, team, name) for name in names]
                kept = [entries.predictions(vault, entry) for entry in opponents]
            stored = [
                measured_opponent(measuring, question, *it) for it in zip(names, opponents, kept, strict=True)
            ]
            question = naming(question, sample.period, team, opponents)
        if evaluators:  # A run is dear, so what would refuse it is looked for first.
            with vault.database.reading():
                answering.admit()
        for evaluator in evaluators:
            if not scoring.settings.dev_rows:
                evaluator.check_untried(reader)
            evaluator.check(reader)
        with Keeping.open(vault, scoring, sample) as keeping:
            if isinstance(question, Submit):
                own = measuring.of_batch(sources, question.names, keeping.set_aside)
            else:
                own = [measuring.of(source) for source in sources]
            evidence = Evidence(measuring, keeping, own, stored)
            if scoring.settings.dev_rows:
                question = question.with_dev(scoring, evidence.measured(DEV))
            if isinstance(question, SetBaseline) and not evaluators:
                answering.store_baseline(question, evidence)
                return BaselineRun(False, vault.tally().bits)
            if not evaluators:
                return answering.answer(question, key, evidence)
            answer = answering.answer_after_running(question, key, evidence)
        if answer.failed and not answer.replayed:
            warn_of_failure(evaluators, has_dev=scoring.settings.dev_rows > 0)
        return answer

    def _caught_up(self, earlier: Standings, events: int) -> Standings | None:
        """An answer moves only its asker, so after a few of them only those need to be read again."""
        since = self.vault.events(after=events)
        if not all(is_charged(it) and (not it.team or it.team in earlier.teams) for it in since):
            return None
        return earlier.after({it.team: now for it in since if (now := self.vault.position(it.team))})

    def _present(self) -> tuple[Scoring, Sample]:
        period, present = self.vault.period, self._cache.present
        if present is None or present[1].period is not period:
            scoring = Scoring(period.settings, {it._stored_name: it.function for it in self.customs})
            self._cache.present = present = scoring, Sample(self.vault, period)
        return present

    def _answering(self, scoring: Scoring, sample: Sample) -> Answering:
        return Answering(self.vault, scoring, sample.period, self.asker)

    def _final(self) -> Final:
        self.check_metric()
        scoring, sample = self._present()
        return Final(
            self._answering(scoring, sample),
            sample,
            lambda choose: self._reader(scoring, sample, [MAIN], None, choose),
        )

    def _layout(self, settings: Settings, choose: Sequence[str]) -> Layout:
        layout = settings.layout
        if not (self.choose or choose):
            return layout
        from peekless._tables.logs.choice import with_choices  # Importing the log readers takes time.

        return with_choices(layout, (*self.choose, *choose))

    def _reader(
        self,
        scoring: Scoring,
        sample: Sample,
        targets: Sequence[Target],
        column: str | None = None,
        choose: Sequence[str] = (),
    ) -> Reader:
        self.check_metric(targets)
        forms = tuple(scoring.of(target).metric.expects for target in targets)
        # With no target it is a baseline, which may hold classes if any of the holdout's metrics takes them.
        forms = forms or (("class",) if _any_takes_classes(scoring) else ())
        layout = self._layout(scoring.settings, choose)
        named = [target.metric or scoring.settings.metric for target in targets]
        wanted = Wanted(
            forms, tuple(layout.score_of(name) for name in named if layout.scores), column, not targets
        )
        folder = self.vault.folder and self.vault.folder / "runs"
        return Reader(sample.ids, layout, wanted, scoring.settings.text_ids, folder)


def _any_takes_classes(scoring: Scoring) -> bool:
    others = (scoring.of(Target(name)) for name in scoring.settings.other_metrics)
    return any(it.metric.expects == "class" for it in (scoring, *others))
