"""Charges a search, makes its runs, and releases the winner alone."""

import hashlib
import os
import warnings
from concurrent.futures import Executor
from functools import partial
from typing import Any

from peekless._errors import InputError, PeeklessWarning
from peekless._privacy.execution.dispatch import Workers
from peekless._privacy.execution.runs import Fault
from peekless._privacy.ledger import PrivacyLedger
from peekless._privacy.ledger.descriptions import to_json
from peekless._privacy.sampling.noise import RandomSource
from peekless._privacy.tuning.candidates import Candidates, Sampled, read_candidates, with_unsorted_sets
from peekless._privacy.tuning.journal import Entry, Journal
from peekless._privacy.tuning.result import TuningResult
from peekless._privacy.tuning.runner import Runner
from peekless._privacy.tuning.stored import (
    check_ledger,
    enrol,
    finish,
    load,
    pickled,
    sole_use,
    stored_settings,
)
from peekless._shared.checks import count

# Faults of the program, where a crash or a NaN may be a fault of the candidate.
MISTAKES = {
    Fault.MALFORMED: "run must return a pair (output, score), whose score is a number.",
    Fault.UNDECLARED: (
        "A run did not keep to what was declared. It must return its score just as private_score gave it, in "
        "the run's own thread and with no less than the declared noise; and with a subsample it must call "
        "`sample`, with no id twice."
    ),
    Fault.UNSTORABLE: (
        "A ledger keeps the best output, so it must pickle to under 1 GB. Return a model's weights in place "
        "of the model."
    ),
}
_HOW_TO_DEBUG = "To see why at no cost, make the run on public or made-up rows, as rehearsal= does."


def candidates_for(given: Any, runs: float, source: RandomSource, stored: bool) -> Candidates:
    space = read_candidates(given, runs, source)
    if stored and isinstance(space, Sampled) and pickled(space.values) is None:
        raise InputError(
            "The ledger could not pickle the candidates that the sampler gave, so sample plain values and no "
            "lambda. Nothing was spent."
        )
    return space


def search_space(
    given: Any, runs: float, ledger: PrivacyLedger | None, name: str | None, seed: int | None
) -> Candidates:
    """The candidates of a search that may be one to resume."""
    check_ledger(ledger, name)
    space = candidates_for(given, runs, RandomSource(seed), stored=ledger is not None)
    return as_begun(space, stored_settings(ledger, name).get("candidates"))


def workers_for(
    executor: Executor | None, in_flight: int | None, space: Candidates, *functions: object
) -> Workers:
    room = (os.cpu_count() or 1) if in_flight is None else count("in_flight", in_flight)
    return Workers(executor, room, functions, space)


def search_and_release(
    runner: Runner, delta: float | None, ledger: PrivacyLedger | None, name: str | None, **notes: object
) -> TuningResult:
    """`notes` are stored with a new search's settings."""
    settings, journal = runner.settings, runner.new_journal()
    if ledger is None or name is None:
        runner.complete(journal)
    else:
        releases = settings.releases(ledger.left.delta if delta is None else delta)
        pay = partial(ledger._charge, releases, name, delta, settings.private)
        charge = enrol(ledger, name, _identity(runner) | notes, journal, pay)
        with sole_use(ledger, charge):
            journal = load(ledger, charge, settings.threshold)
            runner.complete(journal)
        finish(ledger, charge)
        delta = journal.delta

    # Everything from here on, errors and warnings too, follows from the winner and the public settings.
    public: dict[str, Any] = {"_settings": settings, "_delta": delta, "_ledger_name": name}
    winner = winner_of(journal, stacklevel=4)
    if winner is None:
        return TuningResult(None, None, None, _released="nothing", **public)
    output, released = winner.outcome.output, "winner"
    if journal.last is not None and (fault := journal.last.fault) is not None:
        warnings.warn(
            "The last run failed, so the output is that of the search's winner. "
            f"{MISTAKES.get(fault, 'It raised an exception, or was lost every time.')} {_HOW_TO_DEBUG}",
            PeeklessWarning,
            stacklevel=3,
        )
    elif journal.last is not None:
        output, released = journal.last.output, "last run"
    candidate = runner.space.candidate(winner.pick)
    return TuningResult(candidate, output, winner.outcome.released_score, _released=released, **public)


def winner_of(journal: Journal, stacklevel: int) -> Entry | None:
    """The winner of a finished search. With none, the best failure decides what is said."""
    if journal.winner is not None:
        return journal.winner
    if mistake := mistake_of(journal):
        raise no_run_could_win(mistake)
    if journal.threshold is None:
        reason = (
            "its law drew no run, or every run raised an exception"
            if journal.best is None
            else "every run scored NaN or None, or raised an exception"
        )
        warnings.warn(f"The search is empty: {reason}. {_HOW_TO_DEBUG}", PeeklessWarning, stacklevel)
    return None


def mistake_of(journal: Journal) -> Fault | None:
    """The mistake in the program that left a finished search with no winner, if one did."""
    fault = None if journal.best is None else journal.best.outcome.fault
    return fault if fault in MISTAKES else None


def no_run_could_win(mistake: Fault) -> InputError:
    return InputError(
        f"No run could win, and the search's privacy is spent. {MISTAKES[mistake]} {_HOW_TO_DEBUG}"
    )


def digest_of(space: Candidates) -> str:
    return hashlib.sha256(space.identity().encode(errors="backslashreplace")).hexdigest()


def as_begun(space: Candidates, digest: object) -> Candidates:
    """The candidates in the form that has this stored digest, if the former one has."""
    return former if digest and digest_of(former := with_unsorted_sets(space)) == digest else space


def _identity(runner: Runner) -> dict[str, Any]:
    """What must not change when a search resumes."""
    described = to_json(runner.settings.search)
    return {
        **{key: described[key] for key in ("privacy", "stopping", "validation", "subsample")},
        "candidates": digest_of(runner.space),
        "threshold": runner.settings.threshold,
        "seed": runner.seed,
        "final": to_json(runner.settings.final),
    }
