"""Runs a DSPy optimiser, and submits its best candidates."""

import copy
import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import dspy
from dspy.teleprompt.gepa.gepa_utils import DspyAdapter

from peekless._errors import InputError
from peekless._integrations.prompts.gepa import SubmitsBest
from peekless._integrations.prompts.identity import identity_of
from peekless._integrations.prompts.submitter import Proposal, Submitter


def run_dspy(submitter: Submitter, optimizer: Any, student: Any, given: Mapping[str, Any]) -> Any:
    metric = getattr(optimizer, "metric_fn", None) or getattr(optimizer, "metric", None)
    if not callable(metric) or not hasattr(optimizer, "compile"):
        raise InputError(
            "optimizer must be a DSPy optimiser that has a metric, such as dspy.GEPA(metric=..., ...)."
        )
    if not isinstance(student, dspy.Module):
        raise InputError(
            f"student must be a DSPy program, such as dspy.Predict(...); got a {type(student).__name__}."
        )
    options, student = submitter.with_trainset(given), student.deepcopy()
    identity = _inputs_of(options["trainset"])
    for name in ("trainset", "valset"):
        submitter.refuse_hidden(name, given.get(name) or (), identity)
    for role, program in (("student", student), ("teacher", given.get("teacher"))):
        if isinstance(program, dspy.Module):
            demos = [demo for predictor in program.predictors() for demo in predictor.demos]
            submitter.refuse_hidden(f"The {role}'s list of demos", demos, identity)
    model = (
        getattr(optimizer, "task_model", None) or dspy.settings.lm
    )  # MIPROv2 tunes for a model of its own.
    own_model = None if model is dspy.settings.lm else model
    score = partial(_scores, optimizer, metric, model)
    if isinstance(optimizer, dspy.GEPA):
        build = DspyAdapter(student_module=student, metric_fn=metric, feedback_map={}).build_program
        submits_best = SubmitsBest(submitter, given, optimizer.log_dir, build, score, rehearses=True)
        optimizer = copy.copy(optimizer)
        stoppers = submits_best.before(optimizer.gepa_kwargs.get("stop_callbacks"))
        optimizer.gepa_kwargs = {**optimizer.gepa_kwargs, "stop_callbacks": stoppers}
        return optimizer.compile(student, **options)

    def enter(kind: str, program: Any) -> str:
        name = f"dspy-{kind}-{uuid.uuid4().hex[:12]}"
        submitter.candidates[name] = Proposal(partial(_on_model, own_model, program.deepcopy()), score)
        return name

    # Only `compile` can check its own arguments, so nothing is spent until it has returned.
    first = enter("student", student)
    dev_scores = submitter.rehearse(first)
    compiled = optimizer.compile(student, **options)
    submitter.submit(first, dev_scores)
    if submitter.may_go_on():
        submitter.submit(enter("compiled", compiled), {})
    return compiled


def _on_model(model: Any, program: Any) -> Any:
    """A copy of `program` that runs on `model`, as it did when it was scored, whatever DSPy is configured with."""
    program = program.deepcopy()
    for predictor in program.predictors() if model is not None else ():
        predictor.lm = predictor.lm or model
    return program


def _inputs_of(examples: Sequence[Any]) -> Callable[[Any], Hashable]:
    """An item is known by its inputs, since a demo made from it has other outputs."""
    try:
        keys = sorted(examples[0].inputs().keys())
    except (AttributeError, IndexError, TypeError, ValueError):
        raise InputError(
            'Each item must be a dspy.Example that names its inputs, as in .with_inputs("question").'
        ) from None
    return lambda example: identity_of([example.get(key) for key in keys])


def _scores(
    optimizer: Any, metric: Callable[..., Any], model: Any, program: Any, examples: list[Any]
) -> list[float]:
    """As in DSPy, an item that raises gets `failure_score`. If every item does, the run has failed."""

    def scored(example: Any) -> float:
        score = metric(example, program(**example.inputs()))
        return float(score.score if isinstance(score, dspy.Prediction) else score)

    threads, failure_score = getattr(optimizer, "num_threads", None), getattr(optimizer, "failure_score", 0.0)
    parallel = dspy.Parallel(
        threads, max_errors=len(examples) + 1, return_failed_examples=True, disable_progress_bar=True
    )
    # The last three settings keep the items out of the model's history, the trace and any tracker.
    with dspy.context(lm=model, disable_history=True, callbacks=[], trace=[]):
        scores, _, errors = parallel([(scored, (example,)) for example in examples])
    if len(errors) == len(examples):
        raise errors[0]
    return [failure_score if score is None else score for score in scores]
