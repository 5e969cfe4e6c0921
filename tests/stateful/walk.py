"""The state of one random walk: a vault, its twin and the mirror."""

import itertools
import os
from collections import Counter

import seeded_entropy

from tests.stateful.kills import kill_during
from tests.stateful.surfaces import Refused, as_json, refusing


def public(site):
    holdout = site.holdout
    return as_json([holdout.status(), holdout.history(), holdout.dev_ids])


class Walk:
    """With `processes` it also uses what needs a process of its own: MCP, and candidates for a hosted harness."""

    def __init__(self, folder, random, processes):
        self.folder, self.random, self.processes = folder, random, processes
        self.site = self.twin = self.mirror = None
        self.has_harness = False
        self.log, self.keyed, self.done = [], [], Counter()
        self._numbers = itertools.count(1)

    def pick(self, options):
        options = list(options)
        return options[self.random.integers(len(options))]

    def maybe(self, chance=0.5):
        return bool(self.random.random() < chance)

    def fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def model(self):
        return self.mirror.population.model(self.random, self.random.uniform(0.4, 0.95))

    def seeder(self):
        """A function that, each time it is called, starts the product's secret draws from the same place."""
        seed = str(self.random.integers(2**62))
        return lambda: seeded_entropy.start(seed, str(self.folder / self.fresh(f"stream{os.getpid()}-")))

    def attempt(self, action, must=False, may=False):
        """The result of `action`; or a `Refused`, which must be called for and must change nothing."""
        before = public(self.site)
        try:
            with refusing():
                result = action()
        except Refused as refusal:
            assert must or may, f"a sound request was refused: {refusal}"
            assert refusal.args[0] != "UsageError", refusal
            assert public(self.site) == before, "a refusal changed the vault"
            self.done["refusal"] += 1
            return refusal
        assert not must, f"a request that should be refused gave {result}"
        return result

    def killed(self, action):
        """Whether `action`, cut short by a kill, took effect. If it did not, it must have left no trace."""
        before, statement = public(self.site), int(self.random.geometric(0.15))
        self.log.append(f"  killed at statement {statement}")
        kill_during(self.site, action, statement)
        after = public(self.site)
        took_effect = len(after[1]) > len(before[1])
        assert took_effect or after == before, "a kill left half of a change"
        self.done["kill after the commit" if took_effect else "kill before the commit"] += 1
        return took_effect

    def change(self, action, must=False, may=False, can_die=True):
        """Do `action(site, population, by_command)` to the vault, perhaps with a kill, and then to its twin."""
        seed, population = self.seeder(), self.mirror.population
        by_command = not self.site.custom and self.maybe(0.4)
        self.log[-1] += " by command" * by_command

        def act(site, population=population, by_command=False):
            seed()
            with refusing():
                return action(site, population, by_command)

        is_done = can_die and not must and self.maybe(0.2) and self.killed(act)
        result = is_done or self.attempt(lambda: act(self.site, by_command=by_command), must, may)
        if isinstance(result, Refused):
            return False
        if self.twin:
            act(self.twin.site, self.twin.population)
        return True

    def drop_twin(self):
        if self.twin:
            self.done["twin with other scores"] += len(self.twin.altered)
            self.twin.site.close()
        self.twin = None

    def close(self):
        self.drop_twin()
        if self.site:
            self.site.close()
