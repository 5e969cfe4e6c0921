"""The public description of a whole search. What runs and what is priced both come from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from peekless._errors import InputError
from peekless._privacy.guarantees import Guarantee, checked_guarantee, set_checked
from peekless._privacy.guarantees.composed import MOST_DIFFERENT
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.stopping import EachOnce, Fixed, Law, Stopping
from peekless._shared.checks import count, number

Guarantees = Guarantee | Sequence[Guarantee]
Validation = Guarantee | Literal["public"] | None


@dataclass(frozen=True)
class Search:
    """Draw a number of runs, make them, and release the best alone.

    `privacy` is every run's guarantee, or one for each candidate. `validation` is the guarantee of a run's
    score on separate rows, or "public"; with None, `privacy` covers the score too. `candidates` is their
    number, if they can be counted. With a `subsample` below 1, the rows that `privacy` covers are one
    secret sample, which takes each row independently at that rate. Validation rows are not sampled.
    """

    _tag: ClassVar[str] = "search/1"
    privacy: Guarantees
    stopping: Stopping
    validation: Validation = None
    candidates: int | None = None
    subsample: float = 1.0

    def __post_init__(self) -> None:
        set_checked(self, subsample=number("subsample", self.subsample, above=0, at_most=1))
        if self.candidates is not None:
            set_checked(self, candidates=count("candidates", self.candidates, at_most=10**9))
        self._check_privacy()
        if not isinstance(self.stopping, Law | EachOnce):
            raise InputError(f"stopping must be a law such as Poisson(12); got {self.stopping!r:.60}.")
        if isinstance(self.stopping, EachOnce) and self.candidates is None:
            raise InputError("EachOnce() needs the number of candidates, such as candidates=12.")
        public = isinstance(self.validation, str) and self.validation == "public"
        if not (public or self.validation is None):
            checked_guarantee('validation, unless it is "public",', self.validation)

    def _check_privacy(self) -> None:
        if not isinstance(self.privacy, list | tuple):
            checked_guarantee("privacy", self.privacy)
            return
        each = tuple(checked_guarantee("Each entry of privacy", entry) for entry in self.privacy)
        if not each or self.candidates not in (None, len(each)):
            raise InputError(
                f"privacy lists {len(each):,} guarantees. Give one for each candidate, or one for them all. "
                "If every run spends all of them, write Composed(a, b) in place of the list."
            )
        if len(set(each)) > MOST_DIFFERENT:
            raise InputError(
                f"A search may have at most {MOST_DIFFERENT} different guarantees; got {len(set(each)):,}. "
                "Round them to fewer, weaker ones."
            )
        set_checked(self, privacy=each, candidates=len(each))

    @property
    def guarantees(self) -> tuple[Guarantee, ...]:
        """One guarantee for all the candidates, or one for each."""
        return (self.privacy,) if isinstance(self.privacy, Guarantee) else tuple(self.privacy)

    @property
    def law(self) -> Law:
        """The law of the number of runs."""
        return self.stopping if isinstance(self.stopping, Law) else Fixed(self.candidates or 1)

    def draw_runs(self, source: RandomSource) -> int:
        """One exact draw of the number of runs, which is secret."""
        return self.law._draw(source)


Release = Guarantee | Search
