"""The exact chance that the best adaptive asker gets a false claim, on a universe of a few rows.

A query gives each row of the universe a score. A sample is a count for each row, with a probability. The
asker may put any of the listed questions about any query, and the search below tries every strategy, through
the real metric and the real mechanisms.

A few turns cannot spend all of the level. So the search also gives the chance if, after the last turn, the asker
could turn all the level that is left into false claims. The theorem bounds that too, and it is much nearer to δ.
"""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property

import numpy as np

from peekless._holdout.mechanisms.account import Position
from peekless._holdout.mechanisms.compare import Compare
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.mechanisms.ladder import Submit
from peekless._holdout.mechanisms.measuring import measure
from peekless._holdout.mechanisms.scoring import MAIN, Scoring, Target
from peekless._holdout.metrics.base import Rows

SLICE = Target(slice="part")


def independent_draws(universe, rows):
    draws = itertools.combinations_with_replacement(range(universe), rows)
    counts = np.array([np.bincount(draw, minlength=universe) for draw in draws])
    ways = [math.factorial(rows) / math.prod(map(math.factorial, row)) for row in counts]
    return counts, np.array(ways) / universe**rows


@dataclass(frozen=True, eq=False)
class Stage:
    """The rows of one turn: each sample's `counts`, and each row's weight in the truth.

    `shown` is, for each sample, the row that has just moved to dev.
    """

    scoring: Scoring
    counts: np.ndarray
    weights: np.ndarray | None = None
    shown: np.ndarray | None = None


class Game:
    """`baseline` is a fixed query: gates and comparisons are against it, and a batch has it as its second entry."""

    def __init__(self, stages, chances, questions, scores=(0, 1), baseline=None, part=None):
        universe = stages[0].counts.shape[1]
        self.stages, self.chances, self.questions = stages, chances, questions
        self.baseline = np.zeros(universe) if baseline is None else np.array(baseline, float)
        self.part = np.ones(universe) if part is None else np.array(part, float)
        self.targets = [MAIN] if part is None else [MAIN, SLICE]
        self.queries = np.array(list(itertools.product(scores, repeat=universe)), float)
        self.distinct_queries, self.views, self.truths = map(
            cache, (self._distinct_queries, self._views, self._truths)
        )

    def worst_chances(self):
        """The chance of a false claim under the best strategy; and the same, if the level left could all be spent."""
        alike = [self.baseline, self.part, *(it.weights for it in self.stages if it.weights is not None)]
        blocks = _renumbered(zip(*alike, self.stages[0].counts.any(axis=0), strict=True))
        return self._value(Turn(self, Position(), {}, 0), np.arange(len(self.chances)), blocks)

    def _value(self, turn, alive, blocks):
        if turn.stage.shown is None:
            return self._best(turn, alive, blocks, None)
        shown = turn.stage.shown[alive]
        return sum(
            self._best(
                turn, alive[shown == row], _renumbered((it, at == row) for at, it in enumerate(blocks)), row
            )
            for row in set(shown.tolist())
        )

    def _best(self, turn, alive, blocks, shown):
        queries, chances = self.distinct_queries(blocks), self.chances[alive]
        views, best = self.views(turn.stage)[1][queries][:, alive], np.zeros(2)
        for branch in turn.branches:
            outcomes, false = branch.outcome_of[views], branch.false[queries]
            places = outcomes + len(branch.answers) * np.arange(len(queries))[:, None]
            given = np.bincount(places.ravel(), np.tile(chances, len(queries)), false.size).reshape(
                false.shape
            )
            totals = np.repeat((given * false).sum(axis=1)[:, None], 2, axis=1)
            if turn.number + 1 == len(self.stages):
                totals[:, 1] += (
                    np.minimum(given, branch.levels * self._share_shown(turn, shown)) * ~false
                ).sum(axis=1)
            else:
                for at, outcome in zip(*np.nonzero(given * ~false), strict=True):
                    finer = _renumbered(zip(blocks, self.queries[queries[at]], strict=True))
                    totals[at] += self._value(
                        branch.following[outcome], alive[outcomes[at] == outcome], finer
                    )
            best = np.maximum(best, totals.max(axis=0))
        return best

    def _share_shown(self, turn, shown):
        """After a move to dev, a level bounds chances given the moved row."""
        return 1 if shown is None else self.chances[turn.stage.shown == shown].sum()

    def _distinct_queries(self, blocks):
        """Rows that every query so far treated alike are interchangeable."""
        kinds = {
            frozenset(Counter(zip(blocks, query, strict=True)).items()): at
            for at, query in enumerate(self.queries.tolist())
        }
        return np.array(sorted(kinds.values()))

    def _views(self, stage):
        """What the mechanisms can see of a sample: how many of its rows are of each kind. Also each pair's view."""
        rows = np.stack(np.broadcast_arrays(self.queries, self.baseline, self.part), axis=2)
        kinds, kind_of = np.unique(rows.reshape(-1, 3), axis=0, return_inverse=True)
        is_kind = np.eye(len(kinds), dtype=int)[kind_of.reshape(self.queries.shape)]
        tallies = np.einsum("su,quk->qsk", stage.counts, is_kind).reshape(-1, len(kinds))
        digits = (stage.counts[0].sum() + 1) ** np.arange(len(kinds))
        _, first, view_of = np.unique(tallies @ digits, return_index=True, return_inverse=True)
        views = [self._measured(stage.scoring, np.repeat(kinds, tally, axis=0)) for tally in tallies[first]]
        return views, view_of.reshape(len(self.queries), -1)

    def _measured(self, scoring, sample):
        rows, chosen = Rows(len(sample), None), {MAIN: None, SLICE: np.flatnonzero(sample[:, 2])}
        return [
            {target: measure(scoring.of(target), rows, scores, chosen[target]) for target in self.targets}
            for scores in sample.T[:2]
        ]

    def _truths(self, stage):
        """For each target, every query's true score and the baseline's."""
        weights = np.ones(len(self.part)) if stage.weights is None else stage.weights.copy()
        shares = {MAIN: weights / weights.sum(), SLICE: weights * self.part / (weights @ self.part)}
        return {target: (self.queries @ share, self.baseline @ share) for target, share in shares.items()}


class Turn:
    def __init__(self, game, position, models, number):
        self.game, self.position, self.models, self.number = game, position, models, number

    @property
    def stage(self):
        return self.game.stages[self.number]

    @cached_property
    def branches(self):
        return [Branch(self, question) for question in self.game.questions]


class Branch:
    """One question at one turn: each view's outcome, and each outcome's answer, level and next turn."""

    def __init__(self, turn, question):
        self.turn, self.question, scoring = turn, question, turn.stage.scoring
        account = scoring.new_account(question.view)
        kept = {field.name: getattr(turn.position, field.name) for field in fields(Position)}
        account = replace(account, **kept, model=turn.models.get(question.view, account.model))
        taken = len(question.names) if isinstance(question, Submit) else 1 + len(question.baselines)
        decided = [question.decide(scoring, account, view[:taken]) for view in turn.game.views(turn.stage)[0]]
        outcomes = list({repr(outcome): outcome for outcome in decided}.values())
        self.outcome_of = np.array([outcomes.index(it) for it in decided])
        # Events have even numbers, which leaves the odd ones for changes of rows.
        settled = [question.charge(scoring, account, outcome, 2 * turn.number + 2) for outcome in outcomes]
        self.answers = [answer for _, answer in settled]
        self.levels = np.exp([scoring.log_level(after.bits) for after, _ in settled])
        self.following = [
            Turn(turn.game, after, {**turn.models, question.view: after.model}, turn.number + 1)
            for after, _ in settled
        ]

    @cached_property
    def false(self):
        truths = self.turn.game.truths(self.turn.stage)
        return np.array([is_false(self.question, answer, truths) for answer in self.answers]).T


def is_false(question, answer, truths):
    """For each query, whether the answer makes a false claim."""
    truth, baseline = truths[question.targets[0]]
    if isinstance(question, Submit):
        entries = dict(zip(question.names, [truth, baseline], strict=False))
        false = np.maximum(truth, baseline if len(entries) > 1 else 0) > answer.ceiling
        return false | _outside(entries[answer.leader], answer) if answer.improved else false
    if isinstance(question, Gate) and answer.certified and answer.passed:
        return np.any([_breaks(rule, *truths[rule.target]) for rule in question.conditions], axis=0)
    return _outside(truth - baseline if isinstance(question, Compare) else truth, answer)


def _breaks(rule, truth, baseline):
    if rule.bar is not None:
        return truth < rule.bar - 1e-12
    if rule.within is None and rule.by is None:
        return truth <= baseline + 1e-12
    return truth < baseline - (rule.within or 0) + (rule.by or 0) - 1e-12


def _outside(truth, answer):
    low, high = -np.inf if answer.low is None else answer.low, np.inf if answer.high is None else answer.high
    return np.logical_or(truth < low - 1e-14, truth > high + 1e-14)


def _renumbered(kinds):
    numbers = {}
    return tuple(numbers.setdefault(kind, len(numbers)) for kind in kinds)
