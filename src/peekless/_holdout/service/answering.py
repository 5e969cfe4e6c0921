"""Lock, decide, charge, commit: the one path by which an answer leaves a vault."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from peekless._errors import BudgetExhausted, ClosedError, InputError
from peekless._holdout.mechanisms.account import OWNER, Account, Origin, Position
from peekless._holdout.mechanisms.baseline import SetBaseline
from peekless._holdout.mechanisms.ladder import Submit, present_lead
from peekless._holdout.mechanisms.question import FAILED, Measured, Question
from peekless._holdout.mechanisms.scoring import Scoring
from peekless._holdout.planning.advice import advice_on
from peekless._holdout.planning.widths import bits_after_estimate, is_retired
from peekless._holdout.record import codecs
from peekless._holdout.record.entries import Entry, covers_open_rows
from peekless._holdout.record.events import BASELINE, Tally, charge, paying
from peekless._holdout.record.period import Period
from peekless._holdout.service.keeping import Keeping
from peekless._holdout.service.measuring import Measuring, Model
from peekless._holdout.service.replays import stored_answer
from peekless._holdout.store import entries, hosting, runs
from peekless._holdout.store.sample import RowsChanged
from peekless._holdout.store.vault import Vault
from peekless._shared.text import counted, quoted
from peekless._tables.solution import SCORED


@dataclass(frozen=True)
class Asker:
    """Whose account a question goes to.

    `admit` runs under the write lock before a new question is answered, and refuses it by raising. That is
    how a quota and the answer that uses it up come to be one step. A retry never reaches it. `run` is
    the queued run that the question is.
    """

    team: str = OWNER
    admit: Callable[[], None] | None = None
    run: int | None = None


@dataclass(frozen=True, repr=False)
class Evidence:
    """Secret: the models that were sent, and the stored ones that the question names."""

    measuring: Measuring
    keeping: Keeping
    own: Sequence[Model]
    stored: Sequence[Model]

    def measured(self, usage: int) -> list[Measured]:
        return [model.measured[usage] for model in (*self.own, *self.stored)]


@dataclass(frozen=True)
class Answering:
    """One asker's way to a vault. `scoring` is for the `period` whose rows its questions were measured on."""

    vault: Vault
    scoring: Scoring
    period: Period
    asker: Asker

    def answer(self, question: Question, key: str | None, evidence: Evidence) -> Any:
        with self.vault.database.writing():
            if (earlier := self._answered_before(question, key)) is not None:
                return earlier
            tally, stored = self.admit(question.view)
            outcome = question.free_outcome(self.scoring, paying(self.scoring, tally, stored, question.view))
            return self._commit(question, key, outcome, evidence, tally, stored)

    def answer_after_running(self, question: Question, key: str | None, evidence: Evidence) -> Any:
        """Answer a question whose models have yet to run on the scored rows.

        The start is on record first. If this process dies, it is charged as a failure, so that stopping early is no
        free look. That a run gave scores is itself an answer, so nothing is free after a start.
        """
        vault, queued = self.vault, self.asker.run
        with runs.new_lock(vault) as lock:
            with vault.database.writing():
                if (earlier := self._answered_before(question, key)) is not None:
                    return earlier
                tally, stored = self.admit(question.view)
                free = question.free_outcome(self.scoring, paying(self.scoring, tally, stored, question.view))
                if free is not None and all(run.number != queued for run in runs.started(vault)):
                    unrun = [
                        it if it.evaluator is None else Model(evaluator=it.evaluator) for it in evidence.own
                    ]
                    return self._commit(question, key, free, replace(evidence, own=unrun), tally, stored)
                runs.start(vault, queued, self.asker.team, key, question, lock)
            try:
                has_scores = evidence.measuring.run(evidence.own)
            except runs.NotStarted:
                runs.undo_start(vault, queued, lock)
                raise
            except BaseException:
                self._finish(lock, question, key, None)
                raise
            return self._finish(lock, question, key, evidence if has_scores else None)

    def store_baseline(self, question: SetBaseline, evidence: Evidence) -> None:
        """From predictions, which releases nothing."""
        with self.vault.database.writing():
            self.open_tally()
            number = self.note(BASELINE, {"name": question.name, "guess": question.guess})
            evidence.keeping.keep(
                [self._new_baseline(question, number, self.vault.position(OWNER))], evidence.own
            )

    def note(
        self,
        kind: str,
        question: object,
        outcome: Any = None,
        answer: object = None,
        key: str | None = None,
        **changes: Any,
    ) -> int:
        """Record an event of the owner's that costs no bits, and return its number. `changes` are the tally's."""
        with self.vault.database.writing():
            tally = self._tally()
            tally = replace(tally, events=tally.events + 1, **changes)
            self.vault.append(tally, OWNER, kind, question, outcome, answer, key)
        return tally.events

    def open_tally(self) -> Tally:
        tally = self._tally()
        if tally.closed:
            raise ClosedError("This holdout was closed for good by reveal. Further questions need new data.")
        return tally

    def account(self, view: str = "") -> Account | None:
        return self.vault.account(self.asker.team, view, self.scoring.new_account(view))

    def admit(self, view: str = "") -> tuple[Tally, Account | None]:
        """Refuse a question that may not be asked. A refusal depends on the public record alone."""
        settings = self.scoring.settings
        tally, stored = self.open_tally(), self.account(view)
        if self.asker.admit is not None:
            self.asker.admit()
        if stored is None and settings.teams is not None:
            self._need_place(settings.teams)
        if settings.retire_at is not None:
            self._need_bits(paying(self.scoring, tally, self.account() if view else stored))
        return tally, stored

    def charge_abandoned(self) -> list[runs.Started]:
        """Charge each run whose process has died as the failure that it was, and give those that go on."""
        going_on = []
        for run in runs.started(self.vault):
            if runs.is_abandoned(self.vault, run):
                self.fail(run)
                runs.drop_lock(self.vault, run.lock)
            else:
                going_on.append(run)
        return going_on

    def fail(self, run: runs.Started) -> None:
        queued, tally = None if run.lock else run.number, self._tally()
        runs.end(self.vault, queued, run.lock, None)
        if not tally.closed:
            own = replace(self, asker=Asker(run.team, run=queued))
            own._commit(run.question, run.key, FAILED, None, tally, own.account(run.question.view))

    def _tally(self) -> Tally:
        tally = self.vault.tally()
        if tally.since != self.period.since:
            raise RowsChanged
        return tally

    def _answered_before(self, question: Question, key: str | None) -> Any | None:
        """Under the write lock, a key may also belong to a run that died or goes on."""
        for run in self.charge_abandoned():
            if key is not None and (run.team, run.key) == (self.asker.team, key):
                raise InputError(f"The request with the key {quoted(key)} is still running. Wait, and retry.")
        return stored_answer(self.vault, self.asker.team, key, question)

    def _need_place(self, places: int) -> None:
        if len(hosting.taken_places(self.vault) - {self.asker.team}) >= places:
            raise BudgetExhausted(
                f"This holdout's confidence is divided among {counted(places, 'team')}, and every place is taken. "
                "The host's own questions need a place too. Ask as a team, or revoke one that has not submitted.",
                asked=places + 1,
                left=0,
            )

    def _need_bits(self, account: Account) -> None:
        settings = self.scoring.settings
        if is_retired(self.scoring, account):
            raise BudgetExhausted(
                f"This holdout is retired: after {account.bits:.1f} bits, another estimate could have a half-width "
                f"over {settings.retire_at}. Nothing was released. Add rows with `peekless rows add`, or renew or "
                "reveal its reserve.",
                asked=bits_after_estimate(account) - account.bits,
                left=max(0.0, (settings.retire_bits or 0) - account.bits),
            )

    def _finish(self, lock: str, question: Question, key: str | None, evidence: Evidence | None) -> Any:
        with self.vault.database.writing():
            if not any(it.lock == lock or it.number == self.asker.run for it in self.charge_abandoned()):
                raise InputError(
                    "This run's lock file was removed from the vault, so it was charged as failed. Run it again."
                )
            runs.end(self.vault, None, lock, None)
            outcome = FAILED if evidence is None else None
            return self._commit(
                question, key, outcome, evidence, self.open_tally(), self.account(question.view)
            )

    def _commit(
        self,
        question: Question,
        key: str | None,
        outcome: Any,
        evidence: Evidence | None,
        tally: Tally,
        stored: Account | None,
    ) -> Any:
        """With no `outcome` yet, the scored rows decide."""
        vault, scoring, team = self.vault, self.scoring, self.asker.team
        before = paying(scoring, tally, stored, question.view)
        if outcome is None and evidence is not None:
            measured = evidence.measured(SCORED)
            if isinstance(question, Submit) and (defender := self._defender(before, evidence.measuring)):
                question, measured = replace(question, defends=True), [*measured, defender.measured[SCORED]]
            outcome = question.decide(scoring, before, measured)
        tally, account, answer = charge(scoring, tally, stored, question, outcome)
        if isinstance(question, Submit):
            self._enter(question, tally.events, before, account, evidence)
        elif isinstance(question, SetBaseline) and evidence is not None:
            evidence.keeping.keep([self._new_baseline(question, tally.events, account)], evidence.own)
        new_leaders = partial(entries.count_leaders, vault, team, self.period.renewed)
        if advice := advice_on(scoring, before.bits, account, answer, new_leaders):
            answer = replace(answer, advice=advice)
        vault.put_account(team, question.view, account)
        vault.append(tally, team, question.TAG, codecs.encode_question(question), outcome, answer, key)
        runs.end(vault, self.asker.run, None, tally.events)
        return answer

    def _defender(self, account: Account, measuring: Measuring) -> Model | None:
        """A leader from earlier rows, measured on the present ones, if the vault holds its predictions for them."""
        if account.lead is None or present_lead(self.scoring, account) is not None:
            return None
        entry = entries.of_lead(self.vault, account.lead)
        if not covers_open_rows(entry, self.period):
            return None
        return measuring.of_predictions(entries.predictions(self.vault, entry))

    def _enter(
        self, question: Submit, number: int, before: Account, after: Account, evidence: Evidence | None
    ) -> None:
        team, queued, lead = self.asker.team, self.asker.run, after.lead
        made = [Entry(number, at, team, name, candidate=queued) for at, name in enumerate(question.names)]
        if evidence is None:
            for entry in made:
                entries.put(self.vault, replace(entry, by_run=True, failed=True))
            return
        if lead is not None and lead.number == number:
            made[lead.position] = replace(made[lead.position], leads=True, lead=lead)
            if before.lead is not None and (question.defends or present_lead(self.scoring, before)):
                evidence.keeping.beaten(before.lead)
        elif lead is not None and lead.scored_at == number:
            entries.put(self.vault, replace(entries.of_lead(self.vault, lead), lead=lead))
        evidence.keeping.keep(made, evidence.own)

    def _new_baseline(self, question: SetBaseline, number: int, host: Position | None) -> Entry:
        """Its earlier versions give up their predictions."""
        earlier = entries.baselines(self.vault, question.name)
        for entry in earlier[-1:]:
            entries.keep(self.vault, entry, None)
        origin = Origin(host.answers, host.bits) if host and self.scoring.settings.teams else None
        return Entry(number, 0, OWNER, question.name, len(earlier) + 1, question.guess, origin)
