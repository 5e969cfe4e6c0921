"""Runs that are commands: real processes, which are really killed."""

import os
import signal
import subprocess

import pytest

from peekless import (
    EachOnce,
    Fixed,
    InputError,
    JobExecutor,
    NotSubmitted,
    PrivacyLedger,
    PrivateLadder,
    PureDp,
    RunLost,
    private_score,
    tune,
    tune_within,
)
from peekless._privacy.execution.runs import MOST_LOSSES

PURE = PureDp(0.1)


def says_so():
    raise RunLost


def shell(script):
    return lambda: subprocess.run(["sh", "-c", script], check=True)


def searched(run):
    return tune(run, [0], privacy=PURE, stopping=Fixed(1)).score


def climbed(run):
    return getattr(PrivateLadder(PURE, 1e6, releases=1, start=-1e9).submit(run, 0), "score", None)


@pytest.mark.filterwarnings("ignore:The search is empty")
@pytest.mark.parametrize("mechanism", [searched, climbed])
@pytest.mark.parametrize(
    ("end", "lost"),
    [
        (says_so, True),
        (shell("kill -KILL $$"), True),
        (shell("kill -TERM $$"), True),
        (shell("exit 137"), True),
        (shell("exit 1"), False),
    ],
)
def test_a_lost_run_is_made_again_from_its_seed_and_a_failed_one_is_not(mechanism, end, lost):
    def run(_):
        scores.append(private_score([1], privacy=PURE, rows=1))
        if len(scores) < 3:
            end()
        return None, scores[-1]

    scores = []
    released = mechanism(run)
    assert scores == [released] * 3 if lost else (released, len(scores)) == (None, 1)


@pytest.mark.filterwarnings("ignore:The search is empty")
@pytest.mark.parametrize("mechanism", [searched, climbed])
def test_a_run_that_is_always_lost_is_a_crash(mechanism):
    tries = []
    assert mechanism(lambda _: (tries.append(1), says_so())) is None
    assert len(tries) == MOST_LOSSES


@pytest.mark.slow
def test_a_killed_job_is_made_again_and_its_command_holds_no_secret(tmp_path):
    log, commands = tmp_path / "log", tmp_path / "commands"

    def run(candidate, noise):
        print("a run's own chatter")
        score = private_score([1], privacy=noise.scoring, rows=1)
        with log.open("a") as file:
            print(score, file=file)
        if len(log.read_text().split()) == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return os.getpid(), score

    with JobExecutor(["sh", "-c", f'echo "$@" >> {commands}; echo queued; exec "$@"', "launch"]) as jobs:
        result = tune_within(run, [5], epsilon=1, delta=0, runs=1, executor=jobs)
    assert list(map(float, log.read_text().split())) == [result.score] * 2
    assert result.output != os.getpid()
    assert len(set(commands.read_text().splitlines())) == 1


@pytest.mark.slow
def test_a_queue_that_is_down_stops_the_search_and_costs_no_run(tmp_path):
    down, ledger = tmp_path / "down", PrivacyLedger(None, epsilon=1)

    def run(candidate):
        if candidate == 1:
            down.touch()
        return (each for each in ()) if candidate == 3 else candidate, candidate

    def search():
        with JobExecutor(["sh", "-c", f'test ! -e {down} && exec "$@"', "launch"]) as jobs:
            how = {"ledger": ledger, "name": "a", "executor": jobs, "in_flight": 1}
            return tune(run, [1, 2, 3], privacy=PURE, stopping=EachOnce(), **how)

    with pytest.raises(NotSubmitted, match="started no job"):
        search()
    down.unlink()
    assert (search().output, len(ledger.charges)) == (2, 1)  # The third's output does not pickle.


def test_a_launcher_that_cannot_work_is_refused_before_the_charge():
    ledger = PrivacyLedger(None, epsilon=1)
    with pytest.raises(InputError, match="must be a list"):
        JobExecutor("srun --gpus=1")
    with JobExecutor(["false"]) as jobs, pytest.raises(InputError, match="could not send"):
        tune(lambda c: (c, 0), [1], privacy=PURE, stopping=Fixed(1), executor=jobs, ledger=ledger, name="a")
    assert ledger.charges == ()
