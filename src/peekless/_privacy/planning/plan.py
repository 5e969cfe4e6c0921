"""A planned search: its law, and what each run may spend."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from peekless._errors import InputError
from peekless._privacy.guarantees import ApproxGaussian, DpSgd, Gaussian, Guarantee, PureDp
from peekless._privacy.planning.laws import LawChoice
from peekless._privacy.planning.noise import within
from peekless._privacy.search import Search
from peekless._privacy.stopping import Stopping


@dataclass(frozen=True, kw_only=True)
class SearchPlan:
    """What `plan_search` recommends. It follows from public settings alone, and may be published.

    Attributes:
        epsilon: The total ε, which the search and any last run together do not exceed.
        delta: The total δ.
        stopping: The law of the number of runs.
        training: The guarantee of one run's training, to pass to `tune` as `privacy`. Where candidates'
            batches differ it is a tuple with one for each, or one guarantee that covers them all.
        scoring: The guarantee of one run's score on separate rows, to pass to `tune` as `validation`.
        final: The guarantee of the last run on all rows, or None if there is none.
        good_share: The share of the candidates that was taken to be good.
        chance_of_missing: The chance that the search runs no good candidate.
        mean_runs: The mean number of runs.
        runs_95th_percentile: The number of runs that 95% of searches do not exceed.
        advice: Sentences that say when composition, or no search, is likely to be better.
        laws: The laws that were compared, at an equal chance of missing.
    """

    epsilon: float
    delta: float
    stopping: Stopping
    training: Guarantee | Sequence[Guarantee]
    scoring: Gaussian | PureDp
    final: Guarantee | None
    good_share: float
    chance_of_missing: float
    mean_runs: float
    runs_95th_percentile: int
    advice: tuple[str, ...]
    laws: tuple[LawChoice, ...]
    _candidates: int | None = field(repr=False)

    def training_for(self, sample_rate: float, steps: int) -> DpSgd:
        """The DP-SGD, with its noise, that a run of the search may use with these batches.

        Args:
            sample_rate: The chance that a row is in a batch.
            steps: The number of batches.

        Returns:
            The guarantee, whose `noise_multiplier` is the noise to train with.

        Raises:
            InputError: If the plan was not made for this sample rate and these steps.

        Examples:
            >>> from peekless import plan_search
            >>> plan = plan_search(epsilon=3, delta=1e-6, runs=1, dp_sgd="any")
            >>> plan.training_for(sample_rate=0.1, steps=100).steps
            100
        """
        return _for_batches(self._search.guarantees, sample_rate, steps)

    def final_for(self, sample_rate: float, steps: int) -> DpSgd:
        """The DP-SGD, with its noise, that the last run may use with the winner's batches.

        Args:
            sample_rate: The chance that a row is in a batch.
            steps: The number of batches.

        Returns:
            The guarantee, whose `noise_multiplier` is the noise to train with.

        Raises:
            InputError: If the plan has no last run, or was not made for this sample rate and these steps.

        Examples:
            >>> from peekless import plan_search
            >>> plan = plan_search(epsilon=3, delta=1e-6, runs=1, dp_sgd="any", final=True)
            >>> round(plan.final_for(sample_rate=1.0, steps=1).noise_multiplier, 1)
            2.2
        """
        if self.final is None:
            raise InputError("This plan has no last run. Make one with plan_search(..., final=True).")
        return _for_batches([self.final], sample_rate, steps)

    def __repr__(self) -> str:
        training = self.training if isinstance(self.training, Guarantee) else "one for each candidate"
        final = "" if self.final is None else f", final={self.final}"
        return (
            f"SearchPlan(stopping={self.stopping}, training={training}, scoring={self.scoring}{final}, "
            f"chance_of_missing={self.chance_of_missing:.3g})"
        )

    def __str__(self) -> str:
        return "\n".join([repr(self), *self.advice])

    @property
    def _search(self) -> Search:
        return Search(self.training, self.stopping, self.scoring, self._candidates)


def _for_batches(planned: Sequence[Guarantee], sample_rate: float, steps: int) -> DpSgd:
    wanted = DpSgd(1.0, sample_rate, steps)
    for each in planned:
        if isinstance(each, ApproxGaussian):
            return within(each, wanted.sample_rate, wanted.steps)
        if isinstance(each, DpSgd) and (each.sample_rate, each.steps) == (wanted.sample_rate, wanted.steps):
            return each
    raise InputError(
        f"This plan was not made for DP-SGD with sample_rate={wanted.sample_rate:g} and steps={steps}. List "
        'them in its dp_sgd, or plan with dp_sgd="any".'
    )
