"""A prompt search, by GEPA or DSPy, that learns from the dev items while a holdout picks and certifies its leader."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from peekless._errors import InputError, PeeklessWarning
from peekless._holdout.holdout import Holdout
from peekless._holdout.mechanisms.reveal import Reveal
from peekless._integrations.prompts.submitter import GuardedResult, Submitter
from peekless._shared.extras import require


class GuardedOptimizer:
    """Runs a GEPA or DSPy search on a holdout's dev items, and lets the holdout pick among its new bests.

    The optimiser gets the dev items, with all their feedback. Each candidate that sets a new best there is run on
    the scored items and submitted. The optimiser is told nothing of that run, and the reserve is never run.
    A spent budget stops the search, and the leader so far is returned with a warning.

    Args:
        holdout: A holdout of items. The optimiser's score for an item, from 0 to 1, is its main metric.
        examples: A dict from each of the holdout's ids to that item, in the form that the optimiser takes. A list
            will do if the holdout was made from a count of items.
        screen: Skip a candidate whose dev score is no better than that of an earlier entry, from any search.
            An entry whose dev score the scored items belied sets no such bar. By default this is done wherever
            there are dev items.

    Raises:
        InputError: The holdout has labels, or `examples` lacks some of its ids.
        BudgetExhausted: The holdout is retired.
        ClosedError: The holdout was revealed.

    Examples:
        >>> examples = [{"input": str(n), "answer": f"={2 * n}", "additional_context": {}} for n in range(5000)]
        >>> def model(chat):
        ...     return f"={2 * int(chat[1]['content'])}" if "Double" in chat[0]["content"] else "What?"
        >>> holdout = Holdout.create(None, items=5000, binary=True, dev=0.01, reserve=0.2)
        >>> guard = GuardedOptimizer(holdout, examples)
        >>> result = guard.optimize(
        ...     {"prompt": "Help."}, task_lm=model, reflection_lm=lambda _: "Double it.", max_metric_calls=100
        ... )  # doctest: +ELLIPSIS
        Iteration 0: ...
        >>> result.leader, result.low > 0.99, guard.reveal().score
        ({'prompt': 'Double it.'}, True, 1.0)
    """

    def __init__(
        self, holdout: Holdout, examples: Mapping[Any, Any] | Sequence[Any], *, screen: bool | None = None
    ) -> None:
        self._submitter = Submitter(holdout, examples, screen)

    @property
    def result(self) -> GuardedResult | None:
        """The leader so far, or None before the first answer. It outlasts a search that raises an error."""
        return self._submitter.result

    def optimize(self, seed_candidate: Mapping[str, str], **options: Any) -> GuardedResult:
        """Run `gepa.optimize` under the guard. The class has an example.

        Args:
            seed_candidate: The texts to start from, by name.
            **options: The other arguments of `gepa.optimize`. `trainset` and `valset` default to the dev items.

        Returns:
            The holdout's leader and its interval.

        Raises:
            InputError: An option was refused, a set holds hidden items, or a dev score is not from 0 to 1.
            BudgetExhausted: The holdout was retired before the search began.
            ClosedError: The holdout was revealed before the search began.
            MissingExtra: GEPA is not installed.
        """
        require("gepa")
        from peekless._integrations.prompts.gepa import run_gepa

        return self._searched(lambda: run_gepa(self._submitter, seed_candidate, options))

    def compile(self, optimizer: Any, student: Any, **options: Any) -> GuardedResult:
        """Run a DSPy optimiser's `compile` under the guard.

        `dspy.GEPA` has each of its new bests submitted. Other optimisers do not show theirs, so only the student
        and the compiled program are submitted, once their `compile` has returned.

        Args:
            optimizer: The optimiser, such as `dspy.GEPA(metric=..., ...)`. Its metric scores the items.
            student: The program to start from. It is not changed.
            **options: The other arguments of its `compile`. `trainset` defaults to the dev items.

        Returns:
            The holdout's leader and its interval.

        Raises:
            InputError: An argument was refused, a set or the student's demos hold hidden items, or a dev score is
                not from 0 to 1.
            BudgetExhausted: The holdout was retired before the search began.
            ClosedError: The holdout was revealed before the search began.
            MissingExtra: DSPy is not installed.

        Examples:
            >>> import dspy
            >>> items = [dspy.Example(text=str(n), odd=n % 2).with_inputs("text") for n in range(300)]
            >>> guard = GuardedOptimizer(Holdout.create(None, items=300, binary=True, dev=0.1), items)
            >>> optimizer = dspy.BootstrapFewShot(lambda gold, said, trace=None: gold.odd == said.odd)
            >>> with dspy.context(lm=dspy.utils.DummyLM({"": {"odd": "1"}})):
            ...     result = guard.compile(optimizer, dspy.Predict("text -> odd: int"))  # doctest: +ELLIPSIS
            Bootstrapped ...
            >>> result.low < 0.5 < result.high
            True
        """
        require("dspy")
        from peekless._integrations.prompts.dspy import run_dspy

        return self._searched(lambda: run_dspy(self._submitter, optimizer, student, options))

    def reveal(self) -> Reveal:
        """Run the leader on the reserve, once, and close the holdout for good, as `Holdout.reveal` does.

        Returns:
            The leader's exact score on the reserve, and an interval that no search has widened.

        Raises:
            InputError: No candidate of this guard leads, the holdout has no reserve, or the run failed.
        """
        if self.result is None or self.result.leader is None:
            raise InputError(
                "No candidate of this guard leads the holdout. Run a search first, or call holdout.reveal."
            )
        return self._submitter.reveal(str(self.result.name))

    def _searched(self, run: Callable[[], Any]) -> GuardedResult:
        submitter = self._submitter
        submitter.begin()
        unguarded = run()
        assert submitter.result is not None
        submitter.result = result = replace(submitter.result, stopped=submitter.stopped, unguarded=unguarded)
        if result.stopped:
            warnings.warn(f"The search was stopped early. {result.stopped}", PeeklessWarning, stacklevel=3)
        if result.leader is None:
            warnings.warn(
                "No candidate of this search leads the holdout, so result.leader is None. Each lost to an earlier "
                "entry, or its run failed. With screen=False, a candidate need not beat that entry's dev score.",
                PeeklessWarning,
                stacklevel=3,
            )
        return result
