"""Steps that ask a question: any question, from any source, through any surface, by the host or a team."""

from dataclasses import replace

import numpy as np

from tests.stateful.answers import check_answer, check_exact
from tests.stateful.mirror import Entry
from tests.stateful.sources import FILES, RUNS
from tests.stateful.surfaces import Question, Refused
from tests.stateful.twin import outcomes

VERBS = ("submit", "submit_batch", "estimate", "check", "compare", "gate", "dev", "set_baseline")
NO_INTERVAL = {"f1", "macro_f1", "r2", "near"}


def ask(walk, verb=None):
    question = _drawn(walk, verb or walk.pick([*VERBS, "submit", "submit", "gate", "gate"]))
    walk.log.append(repr(question))
    must, may = _refusable(walk, question)
    can_die = "key" in question.options and question.surface == "python" and question.form not in RUNS
    was_stored = can_die and not must and walk.maybe(0.4) and walk.killed(lambda it: _put(walk, question, it))
    answer = walk.attempt(lambda: _put(walk, question), must, may)
    if isinstance(answer, Refused):
        return
    walk.log.append(f"  {answer}"[:400])
    walk.done.update(
        [question.verb, question.surface, question.form, "by a team" if question.team else "by the host"]
    )
    if question.verb != "set_baseline":
        assert answer.get("replayed", False) == was_stored
        check_answer(walk.mirror, question, answer, walk.site.holdout.status().step)
    if walk.twin:
        same = walk.twin.ask(question, walk.mirror, outcomes(walk.site), walk.random)
        if question.verb == "dev":
            check_exact(answer["score"], same["score"])
        fields = () if question.verb in ("dev", "set_baseline") else same.keys() - {"replayed"}
        assert all(answer[it] == same[it] for it in fields), f"the twin, in Python, answers {same}"
    _remember(walk, question, answer)


def retry(walk):
    """A key gets its first answer, free, through any surface and whatever has happened since."""
    if not walk.keyed:
        return
    question, first = walk.pick(walk.keyed)
    if question.form not in RUNS:
        question = _routed(walk, question, runs=False)
    walk.log.append(f"retry {question!r}")
    events = walk.site.holdout.status().events
    again = walk.attempt(
        lambda: _put(walk, replace(question, models=dict.fromkeys(question.models, walk.model())))
    )
    shared = (again.keys() & first.keys()) - {"replayed", "summary", "warnings"}
    assert all(again[it] == first[it] for it in shared), (
        f"the first answer was {first}, and now it is {again}"
    )
    assert again["replayed"] or question.form == "candidate"
    assert walk.site.holdout.status().events == events
    walk.done["retry"] += 1


def slip(walk):
    """A question with a mistake in it is refused."""
    question = _routed(
        walk, _drawn(walk, walk.pick(["submit", "estimate", "gate", "set_baseline"])), runs=False
    )
    spoilers = {
        "a missing row": lambda table: {name: column[1:] for name, column in table.items()},
        "a repeated id": lambda table: {**table, "id": [table["id"][1], *table["id"][1:]]},
        "a stray value": lambda table: {**table, list(table)[-1]: ["maybe"] * len(table["id"])},
    }
    if walk.mirror.is_open_ended:
        del spoilers["a stray value"]
    mistake = walk.pick([*spoilers, "slice", "metric"] if question.verb in ("estimate", "gate") else spoilers)
    if mistake in spoilers:
        form = "dict" if question.form == "list" else question.form
        question = replace(question, spoil=spoilers[mistake], form=form)
    else:
        question = replace(question, options={**question.options, mistake: "unheard_of"})
    walk.log.append(f"{mistake} in {question!r}")
    walk.attempt(lambda: _put(walk, question), must=True)


def _put(walk, question, site=None):
    return (site or walk.site).ask(question, walk.mirror.table_of)


def _remember(walk, question, answer):
    mirror, number = walk.mirror, walk.site.holdout.status().events
    entries = [
        Entry(name, it, mirror.count, question.form, question.team, number)
        for name, it in question.models.items()
    ]
    if question.verb == "set_baseline":
        mirror.baselines[entries[0].name] = entries[0]
        mirror.versions[entries[0].name] += 1
    elif question.verb.startswith("submit"):
        mirror.entries += entries
        if answer["improved"]:
            mirror.leaders[question.team] = next(it for it in entries if it.name == answer["leader"])
    if "key" in question.options:
        walk.keyed.append((question, answer))


def _refusable(walk, question):
    """Whether it must be refused, and whether it may be."""
    mirror, options = walk.mirror, question.options
    if question.verb == "dev":
        inside = (
            mirror.population.slices[options["slice"]][mirror.dev] if "slice" in options else mirror.dev >= 0
        )
        return not inside.any() or (question.team and mirror.finalists is not None), False
    rules = options.get("rules", [options])
    named = [rule[it] for rule in rules for it in ("against", "beats", "no_worse_than") if it in rule]
    must = (
        mirror.finalists is not None
        or any(mirror.baselines[name].count < mirror.count for name in named)
        or (options.get("screen") and not len(mirror.dev) and question.surface != "mcp")
    )
    metrics = {rule.get("metric", mirror.population.metrics[0]) for rule in rules}
    lacks_interval = (question.verb == "check" or options.get("certify")) and metrics & NO_INTERVAL
    return must, lacks_interval or walk.site.holdout.status().retired


def _drawn(walk, verb):
    mirror, model = walk.mirror, walk.model()
    models, options, other = {walk.fresh("m"): model}, {}, None
    if verb == "submit":
        options["screen"] = walk.maybe(0.3) and bool(len(mirror.dev))
    elif verb == "submit_batch":
        models |= {walk.fresh("m"): walk.model() for _ in range(walk.pick([1, 3]))}
    elif verb == "set_baseline":
        models = {walk.pick(["prod", "rival"]): model}
    elif verb == "gate":
        rules = [_rule(walk, model) for _ in range(walk.pick([1, 1, 3]))]
        options = {**({"rules": rules} if rules[1:] else rules[0]), "certify": walk.maybe(0.3)}
    else:
        options = _target(walk)
    if verb == "compare" and mirror.baselines and walk.maybe():
        options["against"] = walk.pick(mirror.baselines)
    elif verb == "compare":
        other = walk.model()
    if verb == "check":
        options["within"] = mirror.population.limits(options.get("metric"))[1] * walk.pick([0.05, 0.4])
    if verb == "check" or (verb in ("submit", "estimate") and walk.maybe(0.3)):
        options["guess"] = round(_near(walk, model, options, 0.05), 2)
    if verb not in ("dev", "set_baseline") and walk.maybe():
        options["key"] = walk.fresh("key")
    team = walk.pick(["", *walk.site.tokens, *walk.site.tokens]) if verb != "set_baseline" else ""
    return _routed(walk, Question(verb, models, options, other, team))


def _target(walk):
    metrics, slices = walk.mirror.population.metrics[1:], walk.mirror.slices
    chosen = {"metric": metrics and walk.maybe() and walk.pick(metrics)}
    chosen["slice"] = slices and walk.maybe(0.4) and walk.pick(slices)
    return {name: it for name, it in chosen.items() if it}


def _near(walk, model, target, share):
    """A score that lies this share of the range to one side of the model's own."""
    population = walk.mirror.population
    low, high = population.limits(target.get("metric"))
    own = population.score(model, walk.mirror.scored, target.get("metric"), target.get("slice")) or 0
    return float(np.clip(own + walk.pick([-share, share]) * (high - low), low + 0.01, high - 0.01))


def _rule(walk, model):
    """Most bars lie a hair from the plain score, so that the verdict tests the exact one."""
    target, mirror = _target(walk), walk.mirror
    if mirror.baselines and walk.maybe():
        name = walk.pick(mirror.baselines)
        forms = [{"beats": name}, {"beats": name, "by": 0.03}, {"no_worse_than": name, "within": 0.1}]
        return {**target, **walk.pick(forms)}
    bound = "at_least" if mirror.population.sign(target.get("metric")) > 0 else "at_most"
    return {**target, bound: _near(walk, model, target, walk.pick([1e-5, 1e-5, 0.3]))}


def _routed(walk, question, runs=True):
    """The question, by one of the surfaces and sources that can carry it."""
    verb, team, objects = question.verb, question.team, ["dict", "frame", *FILES]
    is_single = verb != "submit_batch"
    forms = {"client": objects} if team else {"python": [*objects, "list", *["function"] * 2 * runs]}
    if not walk.site.custom:
        forms["cli"] = [*FILES, *["command"] * (runs and not team)] if is_single else ["csv"]
    if walk.processes and not walk.site.custom and team in ("", *list(walk.site.tokens)[:1]):
        tools = walk.site.agent(team)[1]
        if verb in tools and tools[verb] >= set(question.options):
            forms["mcp"] = FILES
    surface = walk.pick(forms)
    form = walk.pick(forms[surface])
    is_hosted = verb in ("submit", "estimate", "compare", "gate") and question.other is None
    if runs and walk.has_harness and is_hosted and "rules" not in question.options and walk.maybe(0.2):
        surface, form = walk.pick(["cli", "client"] if team else ["cli"]), "candidate"
    return replace(question, surface=surface, form=form)
