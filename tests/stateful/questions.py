"""Steps that ask a question: any question, from any source, through any surface, by the host or a team."""

import os
import signal
from dataclasses import replace

from tests.stateful import plain
from tests.stateful.answers import check_answer, check_exact
from tests.stateful.drawing import drawn, routed
from tests.stateful.kills import kill_during
from tests.stateful.sources import RUNS, by_id
from tests.stateful.surfaces import Refused, as_json
from tests.stateful.twin import outcomes

VERBS = ("submit", "submit_batch", "estimate", "check", "compare", "gate", "dev", "set_baseline")


def ask(walk, verb=None):
    question = drawn(walk, verb or walk.pick([*VERBS, "submit", "submit", "gate", "gate"]))
    walk.log.append(repr(question))
    must, may = _refusable(walk, question)
    bits = walk.site.holdout.status().bits
    can_die = "key" in question.options and question.surface == "python" and question.form not in RUNS
    was_stored = can_die and not must and walk.maybe(0.4) and walk.killed(lambda it: _put(walk, question, it))
    answer = walk.attempt(lambda: _put(walk, question), must, may)
    if isinstance(answer, Refused):
        return
    walk.log.append(f"  {answer}"[:400])
    walk.done.update(
        [question.verb, question.surface, question.form, "by a team" if question.team else "by the host"]
    )
    _check_price(question, answer, walk.site.holdout.status().bits - bits)
    if question.verb != "set_baseline":
        assert answer.get("replayed", False) == was_stored
        check_answer(walk.mirror, question, answer, walk.site.holdout.status().step)
    if walk.twin:
        _ask_the_twin(walk, question, answer)
    _remember(walk, question, answer)


def submit(walk):
    ask(walk, "submit")


def retry(walk):
    """A key gets its first answer, free, through any surface and whatever has happened since."""
    if not walk.keyed:
        return
    question, first = walk.pick(walk.keyed)
    other = routed(walk, question, runs=False)
    has_own_keys = not question.team and "client" in (
        question.surface,
        other.surface,
    )  # As a host's token has.
    question = question if question.form in RUNS or has_own_keys else other
    question = replace(question, models=dict.fromkeys(question.models, walk.model()))
    walk.log.append(f"retry {question!r}")
    events = walk.site.holdout.status().events
    again = walk.attempt(lambda: _put(walk, question))
    shared = (again.keys() & first.keys()) - {"replayed", "summary", "warnings", "proved"}
    assert again.get("proved", "").startswith(
        first.get("proved", "")
    )  # It may add that a baseline was replaced.
    assert all(again[it] == first[it] for it in shared), (
        f"the first answer was {first}, and now it is {again}"
    )
    assert again["replayed"] or question.form == "candidate"
    assert walk.site.holdout.status().events == events
    walk.done["retry"] += 1


def slip(walk):
    """A question with a mistake in it is refused."""
    question = routed(
        walk, drawn(walk, walk.pick(["submit", "estimate", "gate", "set_baseline"])), runs=False
    )
    first = walk.mirror.population.repeats
    spoilers = {
        "a missing row": lambda table: {name: column[first:] for name, column in table.items()},
        "a repeated id": lambda table: {**table, "id": [table["id"][first]] * first + table["id"][first:]},
        "a stray value": lambda table: {
            name: it if name == "id" else ["maybe"] * len(it) for name, it in table.items()
        },
    }
    if walk.mirror.is_open_ended:
        del spoilers["a stray value"]
    mistake = walk.pick([*spoilers, "slice", "metric"] if question.verb in ("estimate", "gate") else spoilers)
    if mistake in spoilers:
        question = replace(question, recast=spoilers[mistake], form=question.form.replace("list", "dict"))
    else:
        question = replace(question, options={**question.options, mistake: "unheard_of"})
    walk.log.append(f"{mistake} in {question!r}")
    walk.attempt(lambda: _put(walk, question), must=True)


def fail(walk):
    """A function that raises on the scored rows is charged. So is one whose process is killed there, just alike."""
    mirror, model, key, dies = walk.mirror, walk.model(), walk.fresh("key"), walk.maybe()
    verb, options = walk.pick([("submit", {}), ("estimate", {}), ("check", {"guess": 0.45, "within": 0.4})])
    if mirror.is_closed or mirror.population.limits()[0] > 0:
        return
    walk.log.append(f"{verb} a function that fails, {dies=}")

    def put(site, population, dies=False):
        values = by_id(population.predictions(model, mirror.dev))

        def function(ids):
            if dies and ids[0] not in values:
                os.kill(os.getpid(), signal.SIGKILL)
            return {id: values[id] for id in ids}

        return as_json(getattr(site.holdout, verb)(function, name="broken", key=key, **options))

    bits = walk.site.holdout.status().bits
    if dies:
        kill_during(walk.site, lambda site: put(site, mirror.population, dies=True), statement=10**6)
    answer = put(walk.site, mirror.population)
    assert answer["failed"] and walk.site.holdout.status().bits > bits
    if walk.twin:
        assert put(walk.twin.site, walk.twin.population)["bits"] == answer["bits"]
    walk.done["killed run" if dies else "failed run"] += 1


def _put(walk, question, site=None):
    return (site or walk.site).ask(question, walk.mirror.table_of)


def _check_price(question, answer, bits):
    if question.verb == "dev" or (question.verb == "set_baseline" and question.form not in RUNS):
        assert bits == 0
    elif question.verb.startswith("submit") and not answer["improved"]:
        # Nothing can beat a leader in the best cell, so that answer tells nothing.
        assert (bits > 0) == answer["asked"] or answer["best_score"] in (0, 1)
    else:
        assert bits > 0, "an answer about the scored rows was free"


def _ask_the_twin(walk, question, answer):
    twin, leader = walk.twin, walk.mirror.leaders.get(question.team)
    same = twin.ask(question, walk.mirror, outcomes(walk.site), walk.random)
    is_rescored = question.verb.startswith("submit") and not walk.mirror.present_leader(question.team)
    if is_rescored and leader and leader.name in twin.altered and outcomes(twin.site) != outcomes(walk.site):
        walk.drop_twin()  # Its leader is another model, which falls in another cell on the new rows.
    elif question.verb == "dev":
        check_exact(answer["score"], same["score"])
    elif question.verb != "set_baseline":
        fields = same.keys() - {"replayed"}
        assert all(answer[it] == same[it] for it in fields), f"the twin, in Python, answers {same}"


def _remember(walk, question, answer):
    mirror, team, number = walk.mirror, question.team, walk.site.holdout.status().events
    entries = {
        name: mirror.entry(name, it, number, question.form, team) for name, it in question.models.items()
    }
    if question.verb == "set_baseline":
        mirror.baselines |= entries
        mirror.versions.update(list(entries))
    elif question.verb.startswith("submit"):
        mirror.entries += entries.values()
        old = mirror.leaders.get(team)
        if answer["improved"]:
            if old:
                old.is_unbeaten = not (mirror.present_leader(team) or mirror.can_be_measured(old))
                old.was_replaced = True
            mirror.led[team].append(entries[answer["leader"]])
        if answer["improved"] or (answer["asked"] and not mirror.present_leader(team)):
            mirror.leaders[team].scored_at = number
            walk.done["leader scored again"] += not answer["improved"]
    if "key" in question.options:
        walk.keyed.append((question, answer))


def _refusable(walk, question):
    """Whether it must be refused, and whether it may be."""
    mirror, options, population = walk.mirror, question.options, walk.mirror.population
    if question.verb == "dev":
        is_remote = question.team or question.surface == "client" or question.form == "candidate"
        return not len(population.within(mirror.dev, options.get("slice"))), is_remote and mirror.is_closed
    fits = []
    for rule in options.get("rules", [options]):
        for name in (rule[it] for it in ("against", "beats", "no_worse_than") if it in rule):
            entry, metric = mirror.reference(name, question.team), rule.get("metric")
            fits.append(mirror.can_be_measured(entry))
            # A run need only give what its question asks for, and a leader need only keep what ranks it.
            if entry.form in RUNS or name == "leader":
                fits += [None] * (metric in (*plain.OF_CHANCES, *population.metrics[1:]))
            if entry.form in RUNS and population.metrics[0] == "auc":  # Scores that only rank name no class.
                fits += [None] * bool(metric)
        if population.metrics[0] in ("near", "lenient") and "slice" in rule and "metric" not in rule:
            fits += [None] * bool(question.verb == "check" or options.get("certify"))
    return mirror.is_closed or False in fits, None in fits
