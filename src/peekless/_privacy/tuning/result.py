"""What a search releases: its winner, and its public settings."""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any

from peekless._errors import PeeklessWarning
from peekless._privacy.tuning.plan import Plan
from peekless._privacy.tuning.report import write_report

_USUAL_DELTAS = (0.0, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)


@dataclass(frozen=True, eq=False, repr=False)
class TuningResult:
    """The winning run of a search. All of it may be published, pickled or logged.

    If no run won, `empty` is True, and `candidate`, `output` and `score` are None.
    """

    candidate: Any
    output: Any
    score: float | None
    _plan: Plan = field(kw_only=True)
    _checked: tuple[str, ...] = field(kw_only=True)
    _delta: float | None = field(kw_only=True)
    _ledger_name: str | None = field(kw_only=True)

    @property
    def empty(self) -> bool:
        return self.score is None

    @property
    def private(self) -> bool:
        """False if the search had a seed."""
        return self._plan.private

    def epsilon(self, delta: float = 0.0) -> float:
        """The ε of the whole search at this δ. It is infinite at δ = 0 unless the runs are pure."""
        if not self.private:
            warnings.warn(
                "This search had a seed, so it is not private. This ε is what it would cost without one.",
                PeeklessWarning,
                stacklevel=2,
            )
        return self._plan.price(delta).epsilon

    def report(self, delta: float | None = None) -> str:
        """A page for a reviewer: the guarantee, how it was reached, and what it rests on.

        `delta` defaults to the one given to `tune` or charged to the ledger; failing those, to 0 for pure
        runs and 10⁻⁶ for others.
        """
        chosen = self._delta if delta is None else delta
        for each in _USUAL_DELTAS if chosen is None else (chosen,):
            cost = self._plan.price(each)
            if math.isfinite(cost.epsilon):
                break
        return write_report(self._plan, cost, self.candidate, self.score, self._checked, self._ledger_name)

    def __repr__(self) -> str:
        winner = "empty" if self.empty else f"candidate={self.candidate!r}, score={self.score!r}"
        return f"TuningResult({winner}{'' if self.private else ', seeded: not private'})"
