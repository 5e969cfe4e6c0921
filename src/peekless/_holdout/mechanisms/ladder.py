"""The Ladder: says "no better", or names the new leader and its reading (H6)."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

from peekless._holdout.bounds.menu import Menu, Reading
from peekless._holdout.mechanisms.account import Account, Lead, Position
from peekless._holdout.mechanisms.certifying import certified
from peekless._holdout.mechanisms.question import FAILED, Measured, Question, Reply
from peekless._holdout.mechanisms.scoring import MAIN, Scoring
from peekless._holdout.models.model import Model
from peekless._holdout.models.pricing import Price

# The outcome of an entry that lost on the dev rows. The others are the winner's position and `Reading`, None for
# "no better", and `FAILED`.
SCREENED = "screened"
# A dev score is believed up to so many sampling errors above the leader's cell.
_BELIEVED_ERRORS = 2.5
# An entry may merely be fitted to the dev rows. So "no better" is made cheap where its dev score is not believed, or
# gives that answer less than this chance.
_TOO_SURE = 1 / 32


@dataclass(frozen=True, repr=False)
class Answer(Reply):
    """The leader after a submission.

    Attributes:
        improved: This submission became the leader.
        best_score: The leader's score on the scored rows, cut to the grid on its worse side. This and the other
            scores are None while there is no leader.
        low: The least that the leader's true score can be. None for a metric with no interval.
        high: The most that the leader's true score can be. None for a metric with no interval.
        ceiling: None of this asker's submissions that were scored on the leader's rows is truly better than this.
            None unless the metric is an unweighted mean, or has a sensitivity.
        leader: The leader's name, if it was given one.
        failed: The function or the harness gave no scores, and that was charged.
        bits: The count of bits after this answer.
        dev_score: This submission's exact score on the dev rows, of which nothing is claimed. For a batch it is the
            best of any entry's. None if there are no dev rows.
        asked: False if the submission was screened out by its dev score, so that the scored rows were not asked.
        replayed: This is the stored answer to an earlier request with the same key. Nothing was scored.
        advice: What to do, if this answer showed the holdout to be too worn or its range too wide.
    """

    improved: bool
    best_score: float | None
    low: float | None
    high: float | None
    ceiling: float | None
    leader: str | None
    failed: bool
    bits: float
    _: KW_ONLY
    dev_score: float | None = None
    asked: bool = True


@dataclass(frozen=True)
class Submit(Question):
    """One entry or a batch. `guess` and `dev_score` are for the best of them.

    With `defends`, the leader from earlier rows is measured on the present ones too, after the entries.
    """

    TAG: ClassVar = "ladder/1"
    FREE_OUTCOMES: ClassVar = (SCREENED,)

    names: Sequence[str | None]
    guess: float | None = None
    screen: bool = False
    dev_score: float | None = None
    defends: bool = False

    def with_dev(self, scoring: Scoring, dev: Sequence[Measured]) -> Self:
        return replace(self, dev_score=scoring.scale.score(max(entry[MAIN].utility for entry in dev)))

    def free_outcome(self, scoring: Scoring, account: Account) -> str | None:
        dev = scoring.guess(self.dev_score)
        if not self.screen or dev is None or account.best_dev is None:
            return None
        return SCREENED if (scoring.settings.rows_since, dev) <= account.best_dev else None

    def charge(self, scoring: Scoring, account: Account, outcome: Any, number: int) -> tuple[Account, Answer]:
        account = replace(account, submissions=account.submissions + len(self.names))
        if outcome == SCREENED:
            return account, self._answer(account, outcome, number)
        return super().charge(scoring, account, outcome, number)

    @property
    def _may_be_a_run(self) -> bool:
        return self.may_fail or self.defends

    def _decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> list[int] | None:
        utilities = [entry[MAIN].utility for entry in entries]
        winner, lead = utilities.index(max(utilities)), present_lead(scoring, account)
        if self.defends and utilities[-1] == utilities[winner]:
            winner = len(self.names)
        if lead is not None and scoring.grid.cell(utilities[winner]) <= lead.cell:
            return None
        cell, size = certified(
            scoring.menu(account.bits),
            utilities[winner],
            lambda: entries[winner][MAIN].test,
            lambda menu, reading: self._priced(scoring, account, menu, reading)[0],
            account.model.last_size,
        )
        return [winner, cell, size] if size else [winner, cell]

    def _charge(
        self, scoring: Scoring, account: Account, outcome: Any, number: int
    ) -> tuple[Account, Answer]:
        """A ceiling is claimed at the level that the answer leaves, which is free (H7)."""
        if outcome != FAILED:
            menu, reading = scoring.menu(account.bits), Reading(*outcome[1:]) if outcome else None
            price, model = self._priced(scoring, account, menu, reading)
            if reading is None:
                assert account.lead is not None
                cap = scoring.cap(account.lead.cell, menu.log_level_at(price.follows))
                lead, ceiling = account.lead, _ceiling(scoring, account, cap)
                lead = lead if ceiling == lead.ceiling else replace(lead, ceiling=ceiling)
            else:
                lead = self._new_lead(scoring, account, outcome[0], reading, price, number)
            bar = self._best_dev(scoring, account, menu, lead)
            account = replace(
                account, bits=account.bits + price.follows, model=model, lead=lead, best_dev=bar
            )
        return account, self._answer(account, outcome, number)

    def _priced(
        self, scoring: Scoring, account: Account, menu: Menu, reading: Reading | None
    ) -> tuple[Price, Model]:
        """The guess is the asker's, or the dev score, or the score of the leader from before the rows changed."""
        lead = present_lead(scoring, account)
        guesses = self.guess, self.dev_score, account.lead.score if account.lead and not lead else None
        guess = scoring.guess(next((guess for guess in guesses if guess is not None), None))
        too_sure = 0.0
        if lead is not None and self.guess is None and self.dev_score is not None:
            too_sure = _TOO_SURE if self._is_believed(scoring, menu, lead) else 1.0
        best, entries = lead.cell if lead else None, len(self.names) + self.defends
        return account.model.ladder(menu, best, reading, entries, guess, too_sure)

    def _new_lead(
        self, scoring: Scoring, account: Account, position: int, reading: Reading, price: Price, number: int
    ) -> Lead:
        menu = scoring.menu(account.bits)
        worst, best = menu.claims(reading, price.lower, price.upper)
        cap = None if scoring.bounds.tail is None else best
        has_losers = len(self.names) + self.defends > 1 and not menu.IS_PUBLIC
        if has_losers and (of_all := scoring.cap(reading.cell, menu.log_level_at(price.follows))) is not None:
            cap = max(of_all, of_all if cap is None else cap)
        claims = *scoring.scale.ordered(worst, best), _ceiling(scoring, account, cap)
        if position == len(self.names):
            assert self.defends and account.lead is not None
            entry = account.lead.name, account.lead.number, account.lead.position
        else:
            entry = self.names[position], number, position
        return Lead(*entry, reading.cell, menu.grid.score(reading.cell), *claims, number)

    def _best_dev(
        self, scoring: Scoring, position: Position, menu: Menu, lead: Lead
    ) -> tuple[int, float] | None:
        """The bar of screening. A dev score that the scored rows belie does not raise it, so none can lock it."""
        dev = scoring.guess(self.dev_score)
        if dev is None or not self._is_believed(scoring, menu, lead):
            return position.best_dev
        own = scoring.settings.rows_since, dev
        return max(position.best_dev or own, own)

    def _is_believed(self, scoring: Scoring, menu: Menu, lead: Lead) -> bool:
        """Whether luck could give this dev score to an entry that is no better than the leader."""
        settings, top = scoring.settings, float(menu.grid.floor(lead.cell + 1))
        luck = (
            _BELIEVED_ERRORS * menu.error_near(top) * math.sqrt(1 + settings.rows / max(settings.dev_rows, 1))
        )
        if scoring.scale.limits:
            luck = min(luck, max(float(scoring.scale.utilities[1]) - top, 0) / 2)
        return (scoring.guess(self.dev_score) or 0) <= top + luck

    def _answer(self, account: Account, outcome: Any, number: int) -> Answer:
        lead = account.lead
        return Answer(
            improved=lead is not None and lead.number == number,
            best_score=lead.score if lead else None,
            low=lead.low if lead else None,
            high=lead.high if lead else None,
            ceiling=lead.ceiling if lead else None,
            leader=lead.name if lead else None,
            failed=outcome == FAILED,
            bits=account.bits,
            dev_score=self.dev_score,
            asked=outcome != SCREENED,
        )


def present_lead(scoring: Scoring, position: Position) -> Lead | None:
    """The leader to beat. After a change of rows there is none, since old cells speak of other rows."""
    lead = position.lead
    return lead if lead is not None and lead.scored_at > scoring.settings.rows_since else None


def withdrawn(position: Position, previous: Lead | None, rows_since: int) -> Position:
    """Where an asker stands once an entry is withdrawn, and `previous` leads (H21). Its bits stay spent.

    A ceiling is about every entry on its rows, the withdrawn one and those that lost to it included.
    """
    lead, kept = position.lead, position.kept_ceiling
    if lead is not None and previous != lead:
        ceiling = lead.ceiling if lead.scored_at > rows_since else None
        kept = kept if ceiling is None else (rows_since, ceiling)
        if previous is not None:
            previous = replace(previous, ceiling=ceiling if previous.scored_at > rows_since else None)
    return replace(position, lead=previous, best_dev=None, kept_ceiling=kept)


def _ceiling(scoring: Scoring, position: Position, cap: float | None) -> float | None:
    """The best score that this cap, or an earlier one on these rows, allows."""
    if cap is None:
        return None
    lead, kept, ceilings = present_lead(scoring, position), position.kept_ceiling, [scoring.scale.score(cap)]
    if lead is not None and lead.ceiling is not None:
        ceilings.append(lead.ceiling)
    if kept is not None and kept[0] == scoring.settings.rows_since:
        ceilings.append(kept[1])
    return max(ceilings) if scoring.scale.higher_is_better else min(ceilings)
