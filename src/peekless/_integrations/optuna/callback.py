"""An Optuna callback through which a holdout picks and certifies a study's leader."""

import hashlib
import threading
import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from peekless._errors import InputError, PeeklessError, PeeklessWarning
from peekless._holdout.holdout import Holdout, service_of
from peekless._integrations.searches import check_can_ask, screens, usable_guess

if TYPE_CHECKING:
    from optuna import Study
    from optuna.trial import FrozenTrial

# Optuna gives a trial's start in the reader's local time. These are the gaps that two time zones can have.
_ZONE_GAPS = [timedelta(minutes=15 * quarters) for quarters in range(-26 * 4, 26 * 4 + 1)]


class GuardedCallback:
    """Submits each trial that sets a new best validation score, for `study.optimize(callbacks=[...])`.

    The objective returns a score on validation data, and that alone steers the sampler. Trials that fail, are
    pruned or break a constraint are passed over. The callback keeps no state, so threads and processes may share
    a study. A spent budget is raised from `optimize`, whatever its `catch` says.

    Args:
        holdout: The holdout that picks the leader.
        predict: A function from a finished trial to anything that `Holdout.submit` takes: predictions, per-item
            scores, or a function of ids.
        guess: A function from a trial to its expected score on the holdout, or to None. By default the guess is
            the trial's value, so pass this if the objective is not the holdout's main metric.
        screen: Ask the scored rows only about a trial whose dev score is also the best so far. By default this is
            done wherever there are dev rows.

    Raises:
        InputError: An argument was refused.
        BudgetExhausted: The holdout is retired.
        ClosedError: The holdout was revealed.

    Examples:
        >>> import optuna
        >>> holdout = Holdout.create(None, items=10_000)
        >>> guard = GuardedCallback(holdout, lambda trial: [trial.value] * 10_000)
        >>> study = optuna.create_study(direction="maximize")
        >>> study.optimize(lambda trial: [0.5, 0.75, 0.6][trial.number], n_trials=3, callbacks=[guard])
        >>> guard.leader(study).number, holdout.status().submissions
        (1, 2)
    """

    _screen: bool | None = None  # For a callback that was pickled without it.

    def __init__(
        self,
        holdout: Holdout,
        predict: "Callable[[FrozenTrial], Any]",
        *,
        guess: "Callable[[FrozenTrial], float | None] | None" = None,
        screen: bool | None = None,
    ) -> None:
        if not callable(predict) or not (guess is None or callable(guess)):
            raise InputError(
                "predict, and guess if it is given, must be functions that take a finished trial."
            )
        check_can_ask(holdout)
        screens(holdout, screen)
        self._holdout, self._predict, self._guess, self._screen = holdout, predict, guess, screen

    def __call__(self, study: "Study", trial: "FrozenTrial") -> None:
        """Submit `trial` if it is the study's best so far."""
        try:
            self._submit_if_best(study, trial)
        except PeeklessError as error:
            # Under n_jobs, some releases of Optuna drop what the last trials raise.
            if threading.current_thread() is not threading.main_thread():
                warnings.warn(
                    f"Trial {trial.number} was not submitted. {error}", PeeklessWarning, stacklevel=2
                )
            raise

    def leader(self, study: "Study") -> "FrozenTrial | None":
        """Find the trial that the interval in `holdout.status()` is about. It need not be `study.best_trial`.

        Args:
            study: The study that this callback was given to.

        Returns:
            The trial that leads on the holdout, or None if the leader is not from this study.
        """
        name = self._holdout.status().leader or ""
        numbered = (trial for trial in study.trials if name.startswith(f"trial-{trial.number}-"))
        return next((it for it in numbered if any(_name(study, it, gap) == name for gap in _ZONE_GAPS)), None)

    def _submit_if_best(self, study: "Study", trial: "FrozenTrial") -> None:
        if len(study.directions) > 1:
            raise InputError("A holdout has one leader, so the study must have one objective.")
        if trial.state.name != "COMPLETE" or not _is_best(study, trial):
            return
        guess = self._guess(trial) if self._guess else self._value(study, trial)
        check_can_ask(self._holdout)
        self._holdout.submit(
            self._predict(trial),
            name=_name(study, trial),
            guess=usable_guess(self._holdout, guess),
            screen=screens(self._holdout, self._screen),
        )

    def _value(self, study: "Study", trial: "FrozenTrial") -> float | None:
        scoring = service_of(self._holdout).scoring
        mend = "If the objective is another measure, pass guess=, a function from a trial to a guess or None."
        if (study.direction.name == "MAXIMIZE") != scoring.scale.higher_is_better:
            raise InputError(
                f"The study's direction is {study.direction.name.lower()}, and the holdout's metric, "
                f"{scoring.settings.metric}, runs the other way. Change the direction. {mend}"
            )
        return trial.value


def _is_best(study: "Study", trial: "FrozenTrial") -> bool:
    try:
        return study.best_trial.number == trial.number
    except ValueError:  # No trial meets the study's constraints yet.
        return False


def _name(study: "Study", trial: "FrozenTrial", zone_gap: timedelta = timedelta()) -> str:
    """A name that no trial of another study shares, even if that study has the same name."""
    origin = f"{study.study_name!a} {trial.datetime_start and trial.datetime_start + zone_gap}"
    return f"trial-{trial.number}-{hashlib.sha256(origin.encode()).hexdigest()[:8]}"
