"""The Ladder: says "no better", or names the new leader and its cell."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

from peekless._holdout.mechanisms.account import Account, Lead, Position
from peekless._holdout.mechanisms.question import FAILED, Measured, Question, Reply
from peekless._holdout.mechanisms.scoring import MAIN, Scoring
from peekless._holdout.models.pricing import Reading

# The outcome of an entry that lost on the dev rows. The others are the winner's position and `Reading`, None for
# "no better", and `FAILED`.
SCREENED = "screened"


@dataclass(frozen=True, repr=False)
class Answer(Reply):
    """The leader after a submission.

    Attributes:
        improved: This submission became the leader.
        best_score: The leader's score on the scored rows, cut to the grid on its worse side. This and the other
            scores are None while there is no leader.
        low: The least that the leader's true score can be. None for a metric with no interval.
        high: The most that the leader's true score can be. None for a metric with no interval.
        ceiling: No submission that was asked about since the rows last changed is truly better than this.
        leader: The leader's name, if it was given one.
        failed: The function or the harness gave no scores, and that was charged.
        bits: The count of bits after this answer.
        dev_score: This submission's exact score on the dev rows, of which nothing is claimed. For a batch it is the
            best of any entry's. None if there are no dev rows.
        asked: False if the submission was screened out by its dev score, so that the scored rows were not asked.
        replayed: This is the stored answer to an earlier request with the same key. Nothing was scored.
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
        screens = self.screen and self.dev_score is not None
        return SCREENED if screens and self._best_dev(scoring, account) == account.best_dev else None

    def charge(self, scoring: Scoring, account: Account, outcome: Any, number: int) -> tuple[Account, Answer]:
        account = replace(account, submissions=account.submissions + len(self.names))
        if outcome == SCREENED:
            return account, self._answer(account, outcome, number)
        return super().charge(scoring, account, outcome, number)

    def _decide(self, scoring: Scoring, account: Account, entries: Sequence[Measured]) -> list[int] | None:
        utilities = [entry[MAIN].utility for entry in entries]
        winner, lead = utilities.index(max(utilities)), present_lead(scoring, account)
        if self.defends and utilities[-1] == utilities[winner]:
            winner = len(self.names)
        if lead is not None and scoring.grid.cell(utilities[winner]) <= lead.cell:
            return None
        cell, spread = scoring.read(entries[winner][MAIN])
        return [winner, cell, spread] if spread else [winner, cell]

    def _charge(
        self, scoring: Scoring, account: Account, outcome: Any, number: int
    ) -> tuple[Account, Answer]:
        if outcome != FAILED:
            account = self._climb(scoring, account, outcome, number)
            account = replace(account, best_dev=self._best_dev(scoring, account))
        return account, self._answer(account, outcome, number)

    def _climb(self, scoring: Scoring, account: Account, win: Sequence[int] | None, number: int) -> Account:
        grid, ruler, lead = scoring.grid, scoring.ruler(account.bits), present_lead(scoring, account)
        best, reading = lead.cell if lead else None, Reading(*win[1:]) if win else None
        guess = scoring.guess(self._guess(account.lead if lead is None else None))
        price, model = account.model.ladder(ruler, best, reading, len(self.names) + self.defends, guess)
        account = account.charged(price, model)

        def cap_of_all(cell: int) -> float | None:
            """Only a winner's spread is released, so a claim about the other entries uses none."""
            return scoring.bounds.at_most(
                grid.floor(cell + 1), ruler.log_level_at(price.upper), strictly=True
            )

        if win is None or reading is None:
            assert lead is not None
            return replace(
                account, lead=replace(lead, ceiling=_ceiling(scoring, lead, cap_of_all(lead.cell)))
            )
        position, cell = win[0], reading.cell
        worst, cap = ruler.claims(reading, price)
        has_losers = reading.spread and len(self.names) + self.defends > 1
        claims = (
            *scoring.scale.ordered(worst, cap),
            _ceiling(scoring, lead, cap_of_all(cell) if has_losers else cap),
        )
        by_run = self.may_fail and self.revision > 1
        if position == len(self.names):
            assert self.defends and account.lead is not None
            entry = account.lead.name, account.lead.number, account.lead.position
        else:
            entry = self.names[position], number, position
        lead = Lead(*entry, cell, grid.score(cell), *claims, number, self.revision, by_run)
        return replace(account, lead=lead)

    def _guess(self, before_change: Lead | None) -> float | None:
        """The asker's guess, or the dev score, or the score of the leader from before the rows changed."""
        guesses = self.guess, self.dev_score, before_change.score if before_change else None
        return next((guess for guess in guesses if guess is not None), None)

    def _best_dev(self, scoring: Scoring, position: Position) -> tuple[int, float] | None:
        """What `best_dev` becomes if this question is asked."""
        if self.dev_score is None:
            return position.best_dev
        utility = self.dev_score if scoring.scale.higher_is_better else -self.dev_score
        own = scoring.settings.rows_since, utility
        return own if position.best_dev is None else max(position.best_dev, own)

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


def withdrawn(position: Position, previous: Lead | None) -> Position:
    """Where an asker stands once an entry is withdrawn, and `previous` leads. A ceiling is about that entry too."""
    if previous is not None and position.lead is not None:
        previous = replace(previous, ceiling=position.lead.ceiling)
    return replace(position, lead=previous, best_dev=None)


def corrected_lead(scoring: Scoring, position: Position) -> Lead | None:
    """The leader, with claims that an earlier revision got wrong made again at the present level.

    The level has only fallen since they were made, so these contain the claims that would have been right.
    """
    lead = position.lead
    if lead is None or lead.revision >= scoring.revision:
        return lead
    first = scoring.as_first_made()
    if first.bounds == first.at(lead.revision, False).bounds:
        return replace(lead, revision=scoring.revision)
    log_level = first.log_level(position.bits)
    worst, cap = first.bounds.of_cell(first.grid, lead.cell, log_level, log_level)
    low, high = first.scale.ordered(worst, cap)
    return replace(lead, low=low, high=high, ceiling=_ceiling(first, lead, cap), revision=scoring.revision)


def _ceiling(scoring: Scoring, lead: Lead | None, cap: float | None) -> float | None:
    """The best score that this cap, or an earlier one, allows."""
    if cap is None:
        return None
    ceiling = scoring.scale.score(cap)
    if lead is None or lead.ceiling is None:
        return ceiling
    return max(ceiling, lead.ceiling) if scoring.scale.higher_is_better else min(ceiling, lead.ceiling)
