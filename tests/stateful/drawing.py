"""Draws a question, and the surface and the source that carry it."""

from dataclasses import replace

import numpy as np

from tests.stateful.plain import OF_CHANCES
from tests.stateful.sources import FILES
from tests.stateful.surfaces import Question


def drawn(walk, verb):
    mirror, model = walk.mirror, walk.model()
    team = walk.pick(["", *walk.site.tokens, *walk.site.tokens]) if verb != "set_baseline" else ""
    models, options, other = {walk.fresh("m"): model}, {}, None
    references = _references(walk, team)
    if verb == "submit":
        options["screen"] = walk.maybe(0.3) and bool(len(mirror.dev))
    elif verb == "submit_batch":
        models |= {walk.fresh("m"): walk.model() for _ in range(walk.pick([1, 3]))}
    elif verb == "set_baseline":
        models = {walk.pick(["prod", "rival"]): model}
    elif verb == "gate":
        rules = [_rule(walk, model, references) for _ in range(walk.pick([1, 1, 3]))]
        options = {**({"rules": rules} if rules[1:] else rules[0]), "certify": walk.maybe(0.3)}
    else:
        options = _target(walk)
    if verb == "compare" and references and walk.maybe():
        options["against"] = walk.pick(references)
    elif verb == "compare":
        other = walk.model()
    if verb == "check":
        options["within"] = mirror.population.width(options.get("metric")) * walk.pick([0.05, 0.4])
    if verb == "check" or (verb in ("submit", "estimate") and walk.maybe(0.3)):
        options["guess"] = round(_near(walk, model, options, 0.05), 2)
    if verb not in ("dev", "set_baseline") and walk.maybe():
        options["key"] = walk.fresh("key")
    question = Question(verb, models, options, other, team)
    if mirror.population.chances and walk.maybe(0.4):
        has_one_column = not mirror.population.classes[2:] and set(mirror.population.metrics) & set(
            OF_CHANCES
        )
        question = replace(question, recast=_as_one_column if has_one_column and walk.maybe() else _as_logits)
    return routed(walk, question)


def routed(walk, question, runs=True):
    """The question, by one of the surfaces and sources that can carry it."""
    site, verb, team = walk.site, question.verb, question.team
    objects, is_single = ["dict", "frame", *FILES], verb != "submit_batch"
    population = walk.mirror.population
    needs_names = population.chances and population.classes == ["spam", "ham"]
    in_order = ["list"] * (population.repeats == 1 and not needs_names)
    forms = {"client": objects} if team else {"python": [*objects, *in_order, *["function"] * 2 * runs]}
    if not site.custom:
        forms["cli"] = [*FILES, *["command"] * (runs and not team)] if is_single else ["csv"]
        if not team and walk.maybe(0.3):
            forms["client"] = objects
    if walk.processes and not site.custom and team in ("", *list(site.tokens)[:1]):
        tools = site.agent(team)[1]
        if verb in tools and tools[verb] >= set(question.options):
            forms["mcp"] = FILES
    surface = walk.pick(forms)
    form = walk.pick(forms[surface])
    is_hosted = verb not in ("submit_batch", "set_baseline") and question.other is None
    if runs and walk.has_harness and is_hosted and walk.maybe(0.25):
        surface, form = walk.pick([it for it in forms if it != "python"]), "candidate"
    return replace(question, surface=surface, form=form)


def _as_logits(table):
    return {name: it if name == "id" else (np.log(it) - 2).tolist() for name, it in table.items()}


def _as_one_column(table):
    return {"id": table["id"], "prediction": list(table.values())[-1]}


def _references(walk, team):
    """The names that stand for a stored model, which the twin has too."""
    leader = walk.mirror.leaders.get(team)
    is_shared = leader and leader.model is not None and not (walk.twin and leader.name in walk.twin.altered)
    return [*walk.mirror.baselines, *["leader"] * bool(is_shared)]


def _target(walk):
    population, slices = walk.mirror.population, walk.mirror.slices
    metrics = [*population.metrics[1:], *population.late]
    chosen = {"metric": metrics and walk.maybe(0.6) and walk.pick(metrics)}
    chosen["slice"] = slices and walk.maybe(0.4) and walk.pick(slices)
    return {name: it for name, it in chosen.items() if it}


def _near(walk, model, target, share):
    """A score that lies this share of the range to one side of the model's own."""
    population = walk.mirror.population
    low, high = population.limits(target.get("metric"))
    own = population.score(model, walk.mirror.scored, target.get("metric"), target.get("slice")) or 0
    return float(np.clip(own + walk.pick([-share, share]) * (high - low), low + 0.01, high - 0.01))


def _rule(walk, model, references):
    """Most bars lie a hair from the plain score, so that the verdict tests the exact one."""
    target = _target(walk)
    if references and walk.maybe():
        name = walk.pick(references)
        forms = [{"beats": name}, {"beats": name, "by": 0.03}, {"no_worse_than": name, "within": 0.1}]
        return {**target, **walk.pick(forms)}
    bound = "at_least" if walk.mirror.population.sign(target.get("metric")) > 0 else "at_most"
    return {**target, bound: _near(walk, model, target, walk.pick([1e-5, 1e-5, 0.3]))}
