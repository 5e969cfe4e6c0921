"""What a search releases: its winner, and its public settings."""

import math
from dataclasses import dataclass, field
from typing import Any

from peekless._privacy.tuning.report import write_report
from peekless._privacy.tuning.settings import Settings

_USUAL_DELTAS = (0.0, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)


@dataclass(frozen=True, eq=False, repr=False)
class TuningResult:
    """The winning run of a search. All of it may be published, pickled or logged.

    Attributes:
        candidate: The winning candidate, or None if no run won.
        output: What its run returned beside the score. After a last run on all the rows, that run's output.
        score: The winning run's score. It is the best of several noisy ones, so it tends to be a little high.
            It is None if it came neither from `private_score` nor from public rows.

    Examples:
        >>> from peekless import EachOnce, PureDp, tune
        >>> how = {"privacy": PureDp(0.5), "validation": "public", "stopping": EachOnce()}
        >>> result = tune(lambda size: (None, size), [1, 2], **how)
        >>> result, result.epsilon()
        (TuningResult(candidate=2, score=2), 1.0)
        >>> result.report().splitlines()[2]
        'Guarantee     ε = 1 at δ = 0, in total, for the whole search and what it released.'
    """

    candidate: Any
    output: Any
    score: float | None
    _settings: Settings = field(kw_only=True)
    _released: str = field(kw_only=True)  # whose output this is: "nothing", "winner" or "last run"
    _delta: float | None = field(kw_only=True)
    _ledger_name: str | None = field(kw_only=True)

    @property
    def empty(self) -> bool:
        """True if no run won. The cost is the same."""
        return self._released == "nothing"

    @property
    def private(self) -> bool:
        """False if the search had a seed."""
        return self._settings.private

    def epsilon(self, delta: float = 0.0) -> float:
        """The cost of the whole search, with its last run if it had one.

        Args:
            delta: The δ at which to state it.

        Returns:
            An ε that is never too low. It is infinite for a search with a seed, and at δ = 0 unless the runs
            are pure.
        """
        cost = self._settings.price(delta)
        return cost.epsilon if self.private else math.inf

    def report(self, delta: float | None = None) -> str:
        """A page for a reviewer: the guarantee, how it was reached, and what it rests on.

        Args:
            delta: The δ at which to state the guarantee. The default is the one that the search was given,
                or was charged; failing those, 0 for pure runs and 10⁻⁶ for others.

        Returns:
            Plain text, which may be published.
        """
        chosen = self._delta if delta is None else delta
        for each in _USUAL_DELTAS if chosen is None else (chosen,):
            cost = self._settings.price(each)
            if math.isfinite(cost.epsilon):
                break
        return write_report(
            self._settings, cost, self.candidate, self.score, self._released, self._ledger_name
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Stored results may have their settings as `_plan`, and `_checked` in place of `_released`."""
        state = {"_settings" if name == "_plan" else name: value for name, value in state.items()}
        if (checked := state.pop("_checked", None)) is not None:
            won = "last run" if "last" in checked else "winner"
            state["_released"] = "nothing" if state["score"] is None else won
        vars(self).update(state)

    def __repr__(self) -> str:
        score = "withheld" if self.score is None else f"{self.score:.6g}"
        winner = "empty" if self.empty else f"candidate={self.candidate!r}, score={score}"
        return f"TuningResult({winner}{'' if self.private else ', seeded: not private'})"
