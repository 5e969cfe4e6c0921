"""A copy of a study in memory, whose clock is stopped. Import this only once Optuna is known to be there."""

import copy
import secrets
from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

STOPPED_CLOCK = datetime(2000, 1, 1)
# Studies keep these two names among a trial's system attributes.
_TOKEN = "peekless:token"  # tells a trial that a ledger recalls from one that the study has already
_QUEUED_AS = "peekless:queued_as"  # the number of the enqueued trial that this one carried out


class _UntimedStorage(optuna.storages.InMemoryStorage):
    def create_new_trial(self, study_id: int, template_trial: FrozenTrial | None = None) -> int:
        trial_id = super().create_new_trial(study_id, template_trial)
        if template_trial is None:
            self._stop_clock(trial_id)
        return trial_id

    def set_trial_state_values(self, trial_id: int, *arguments: Any, **named: Any) -> bool:
        changed = super().set_trial_state_values(trial_id, *arguments, **named)
        self._stop_clock(trial_id)
        return changed

    def _stop_clock(self, trial_id: int) -> None:
        trial = self.get_trial(trial_id)  # In memory, this is the stored object itself.
        trial.datetime_start = STOPPED_CLOCK
        trial.datetime_complete = STOPPED_CLOCK if trial.state.is_finished() else None


class Draft:
    """Serves the study's sampler during a search. The study itself is untouched until `copy_back`."""

    def __init__(self, study: optuna.Study, suggest: Callable[[optuna.Trial], Any], resumable: bool) -> None:
        self._study, self._suggest, self._resumable = study, suggest, resumable
        self._storage = _UntimedStorage()
        self._storage._max_study_id = study._study_id - 1  # A sampler refuses to serve two studies' ids.
        self._draft = optuna.create_study(
            storage=self._storage, sampler=study.sampler, study_name=study.study_name, direction="maximize"
        )
        self._draft._thread_local.in_optimize_loop = True  # Otherwise a sampler that runs out raises.
        for key, value in study.user_attrs.items():
            self._draft.set_user_attr(key, value)
        earlier = study.trials
        self._draft.add_trials(earlier)
        for trial in earlier:
            self._take_off_the_queue(trial)
        self._earlier = len(earlier)
        self._known = {trial.system_attrs.get(_TOKEN) for trial in earlier if trial.state != TrialState.FAIL}
        self._new: list[int] = []
        self._unanswered: deque[int | None] = deque()

    def propose(self) -> tuple[Any, FrozenTrial]:
        trial = self._draft.ask()
        self._new.append(trial.number)
        self._unanswered.append(trial.number)
        if self._resumable:
            self._storage.set_trial_system_attr(trial._trial_id, _TOKEN, secrets.token_hex(8))
        if trial.number < self._earlier:
            self._storage.set_trial_system_attr(trial._trial_id, _QUEUED_AS, trial.number)
        return self._suggest(trial), copy.deepcopy(self._storage.get_trial(trial._trial_id))

    def recall(self, trial: FrozenTrial | None) -> None:
        if trial is None or trial.system_attrs[_TOKEN] in self._known:
            self._unanswered.append(None)
            return
        self._study.sampler.reseed_rng()  # A seeded one would propose its first trials all over again.
        self._take_off_the_queue(trial)
        self._draft.add_trial(trial)
        self._new.append(len(self._trials()) - 1)
        self._unanswered.append(self._new[-1])

    def tell(self, _: Any, score: float | None) -> None:
        if (number := self._unanswered.popleft()) is not None:
            self._draft.tell(number, score, TrialState.PRUNED if score is None else TrialState.COMPLETE)

    def is_done(self) -> bool:
        return self._draft._stop_flag

    def copy_back(self) -> None:
        trials = self._trials()
        for number in self._new:
            trial = copy.deepcopy(trials[number])
            if not trial.state.is_finished():
                trial.state, trial.datetime_complete = TrialState.FAIL, STOPPED_CLOCK
            self._study.add_trial(trial)

    def _trials(self) -> list[FrozenTrial]:
        return self._draft.get_trials(deepcopy=False)

    def _take_off_the_queue(self, done: FrozenTrial) -> None:
        number = done.system_attrs.get(_QUEUED_AS)
        for queued in [] if number is None else self._trials()[number : number + 1]:
            if queued.state == TrialState.WAITING:
                self._storage.set_trial_state_values(queued._trial_id, TrialState.FAIL)
