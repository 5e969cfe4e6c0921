"""Runs `gepa.optimize`, and submits its best candidates."""

import copy
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gepa
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter
from gepa.core.data_loader import ensure_loader

from peekless._errors import InputError
from peekless._integrations.prompts.identity import identity_of
from peekless._integrations.prompts.submitter import Proposal, Submitter
from peekless._shared.text import quoted

_LIMITS = ("max_metric_calls", "max_reflection_cost", "stop_callbacks", "run_dir")


def run_gepa(submitter: Submitter, seed_candidate: Mapping[str, str], given: Mapping[str, Any]) -> Any:
    if not isinstance(seed_candidate, Mapping) or not seed_candidate:
        raise InputError(
            'seed_candidate must be a dict of texts by name, as in {"prompt": "Answer briefly."}.'
        )
    if all(given.get(limit) in (None, [], ()) for limit in _LIMITS):
        raise InputError(
            "The search would never end. Give it max_metric_calls=, or another of GEPA's limits."
        )
    options = submitter.with_trainset(given)
    adapter = options.pop("adapter", None)
    if (adapter is None) == (options.get("task_lm") is None):
        raise InputError("Give task_lm=, the model that the prompt is for; or else adapter=, but not both.")
    if adapter is None:
        adapter = DefaultAdapter(options.pop("task_lm"), options.pop("evaluator", None))
    for name in ("trainset", "valset"):
        if given.get(name) is not None:
            loader: Any = ensure_loader(given[name])
            submitter.refuse_hidden(name, loader.fetch(loader.all_ids()), identity_of)
    submits_best = SubmitsBest(submitter, given, options.get("run_dir"), dict, partial(_scores, adapter))
    options["stop_callbacks"] = submits_best.before(options.get("stop_callbacks"))
    return gepa.optimize(dict(seed_candidate), adapter=adapter, **options)


class SubmitsBest:
    """A stop condition for GEPA that first submits the best candidate, if that is new.

    GEPA asks its stop conditions before each step and after the last. It logs and drops whatever a callback
    raises, but lets a stop condition's errors through.

    With `rehearses`, the first best is run again on the dev items, since DSPy hands GEPA its errors as scores.
    """

    def __init__(
        self,
        submitter: Submitter,
        given: Mapping[str, Any],
        folder: str | None,
        build: Callable[[dict[str, str]], Any],
        score: Callable[[Any, list[Any]], Sequence[float]],
        *,
        rehearses: bool = False,
    ) -> None:
        self._rehearses = rehearses
        self._submitter, self._build, self._score = submitter, build, score
        self._validates_on_dev = given.get("trainset") is None and given.get("valset") is None
        self._search = _search_name(folder, submitter.dev_ids)
        self._means: list[float] = []
        self._submitted: set[int] = set()

    def before(self, others: Any) -> list[Any]:
        """It goes first, since GEPA asks no further once one condition is met."""
        return [self, *(others if isinstance(others, Sequence) else [others] if others else [])]

    def __call__(self, state: Any) -> bool:
        for number in range(len(self._means), len(state.program_candidates)):
            texts = dict(state.program_candidates[number])
            self._submitter.candidates[self._name(number, texts)] = Proposal(
                partial(self._build, texts), self._score
            )
            self._means.append(state.get_program_average_val_subset(number)[0])
        best = self._means.index(max(self._means))
        if best not in self._submitted:
            name = self._name(best, state.program_candidates[best])
            if self._rehearses and self._validates_on_dev and not self._submitted:
                self._submitter.rehearse(name)
            self._submitted.add(best)
            self._submitter.submit(
                name, state.prog_candidate_val_subscores[best] if self._validates_on_dev else {}
            )
        return not self._submitter.may_go_on()

    def _name(self, number: int, texts: Mapping[str, str]) -> str:
        """A search that is killed and resumed may give a number to another candidate, so the texts count too."""
        return f"gepa-{number}-{uuid.uuid5(self._search, ascii(sorted(texts.items()))).hex[:12]}"


def _search_name(folder: str | None, dev_ids: Sequence[str]) -> uuid.UUID:
    """What tells this search from one that has the same prompts and another model. A resumed search keeps it."""
    if folder is None:
        return uuid.uuid4()
    file, items = Path(folder, "peekless-search.txt"), uuid.uuid5(uuid.NAMESPACE_OID, ascii(dev_ids))
    if not Path(folder, "gepa_state.bin").exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{items} {uuid.uuid4()}")
    elif not (file.exists() and file.read_text().startswith(str(items))):
        raise InputError(
            f"The search in {quoted(str(folder), 200)} ran without the guard, or on other dev items, so it may have "
            "learned from hidden ones. Give this search a new folder."
        )
    return uuid.uuid5(uuid.NAMESPACE_OID, file.read_text())


def _scores(adapter: Any, candidate: dict[str, str], examples: list[Any]) -> Sequence[float]:
    """An adapter that keeps state is set back afterwards, so that it carries nothing of these items to the search."""
    has_state = hasattr(adapter, "get_adapter_state") and hasattr(adapter, "set_adapter_state")
    state = copy.deepcopy(adapter.get_adapter_state()) if has_state else None
    try:
        return list(adapter.evaluate(examples, candidate, capture_traces=False).scores)
    finally:
        if has_state:
            adapter.set_adapter_state(state)
