"""Random walks over every feature of a holdout, with every check after every step.

For the long mode, set PEEKLESS_STATEFUL to MINUTES or MINUTES:SEED, and run this file with `-k long -s`.
"""

import itertools
import os
import shutil
import time
from collections import Counter

import pytest

from tests.stateful.frozen import FROZEN
from tests.stateful.machine import take_walk
from tests.stateful.starts import KINDS

SEED = int(os.environ.get("PEEKLESS_TEST_SEED", "0"))
MINUTES, _, LONG_SEED = os.environ.get("PEEKLESS_STATEFUL", "").partition(":")


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_vault_passes_every_check_after_every_step(tmp_path, kind):
    assert take_walk(tmp_path, kind, SEED, 16)["steps"] > 12


@pytest.mark.parametrize(
    "name", [it if it == "vault-2/team" else pytest.param(it, marks=pytest.mark.slow) for it in FROZEN]
)
def test_a_frozen_vault_does_too(tmp_path, name):
    assert take_walk(tmp_path, name, SEED, 8)["steps"] > 6


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["chances", "items"])
def test_so_do_mcp_and_a_hosted_harness(tmp_path, kind):
    assert take_walk(tmp_path, kind, SEED + 1, 25, processes=True)["steps"] > 20


@pytest.mark.skipif(not MINUTES, reason="the long mode needs PEEKLESS_STATEFUL=MINUTES[:SEED]")
def test_long(tmp_path):
    end, done = time.monotonic() + 60 * float(MINUTES), Counter()
    kinds = itertools.cycle([*KINDS, *KINDS, *FROZEN, *KINDS])
    for seed in itertools.count(1000 * int(LONG_SEED or 1)):
        done += take_walk(
            tmp_path / "walk", next(kinds), seed, (15, 30, 60)[seed % 3], processes=seed % 7 == 0
        )
        done["walks"] += 1
        shutil.rmtree(tmp_path / "walk")
        if time.monotonic() > end:
            break
    print(dict(sorted(done.items())))
    assert done["steps"]
