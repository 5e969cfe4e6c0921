"""Holds each answer against the plain computation."""

import numpy as np

CLOSE = 1e-7


def check_answer(mirror, question, answer, step):
    """`step` is the width of the main metric's widest cell."""
    assert not answer.get("failed"), "a sound run failed"
    _CHECKS[question.verb](_Asked(mirror, question, step), answer)


def holds(mirror, rule, model, team):
    """Whether a gate's rule holds on the scored rows. None where that is left to convention or to rounding."""
    population, target = mirror.population, (rule.get("metric"), rule.get("slice"))
    own, bar = population.score(model, mirror.scored, *target), rule.get("at_least", rule.get("at_most"))
    if bar is None:
        other = mirror.reference(rule.get("beats") or rule["no_worse_than"], team)
        bar = population.score(other.model, mirror.scored, *target)
    if own is None or bar is None:
        return None
    lead = population.sign(target[0]) * (own - bar) + rule.get("within", 0) - rule.get("by", 0)
    return None if abs(lead) < CLOSE else lead > 0


def check_cell(sign, shown, exact, width):
    assert -CLOSE <= sign * (exact - shown) < width + CLOSE, (
        f"{shown} is not the cell of the plain score {exact}"
    )


def check_interval(answer, exact):
    if exact is not None and answer["low"] is not None:
        assert answer["low"] - CLOSE <= exact <= answer["high"] + CLOSE, f"the plain score {exact} is outside"


def check_exact(shown, exact):
    assert exact is None or abs(shown - exact) <= CLOSE * max(1, abs(exact)), f"the plain score is {exact}"


class _Asked:
    def __init__(self, mirror, question, step):
        self.mirror, self.question, self.options, self.step = mirror, question, question.options, step
        self.population, self.model = mirror.population, next(iter(question.models.values()))
        self.metric = self.options.get("metric")
        self.sign = self.population.sign(self.metric)

    def score(self, rows, model=None):
        model = self.model if model is None else model
        return self.population.score(model, rows, self.metric, self.options.get("slice"))


def _submit(asked, answer):
    mirror, models = asked.mirror, asked.question.models
    dev = [asked.score(mirror.dev, model) for model in models.values()]
    if None not in dev:
        check_exact(answer["dev_score"], max(dev, key=lambda it: asked.sign * it))
    if not answer["asked"]:
        assert asked.options["screen"] and not answer["improved"]
        return
    scores = {name: asked.score(mirror.scored, model) for name, model in models.items()}
    best = max(scores.values(), key=lambda it: asked.sign * it)
    old = mirror.leaders.get(asked.question.team)
    if answer["improved"]:
        check_exact(scores[answer["leader"]], best)
        check_cell(asked.sign, answer["best_score"], best, asked.step)
        check_interval(answer, best)
        if old and mirror.can_be_measured(old):
            assert asked.sign * (best - asked.score(mirror.scored, old.model)) > -CLOSE, (
                "the old leader is better"
            )
    else:
        assert answer["leader"] == old.name
        assert asked.sign * (best - answer["best_score"]) < asked.step + CLOSE, (
            f"the plain score {best} is better"
        )
    if answer.get("ceiling") is not None:
        assert asked.sign * (answer["ceiling"] - best) >= -CLOSE


def _estimate(asked, answer):
    exact = asked.score(asked.mirror.scored)
    check_exact(answer["dev_score"], asked.score(asked.mirror.dev))
    check_interval(answer, exact)
    if exact is not None:
        is_main = asked.metric in (None, asked.population.metrics[0]) and "slice" not in asked.options
        coarsest = 2 * asked.population.width(asked.metric) / np.sqrt(asked.mirror.units(asked.mirror.scored))
        check_cell(asked.sign, answer["score"], exact, asked.step if is_main else max(asked.step, coarsest))


def _check(asked, answer):
    check_interval(answer, asked.score(asked.mirror.scored))
    if answer["confirmed"]:
        guess, within = asked.options["guess"], asked.options["within"]
        assert guess - within - CLOSE <= answer["low"] <= answer["high"] <= guess + within + CLOSE


def _compare(asked, answer):
    mirror, name = asked.mirror, asked.options.get("against")
    other = mirror.reference(name, asked.question.team).model if name else asked.question.other

    def difference(rows):
        ours, theirs = asked.score(rows), asked.score(rows, other)
        return None if ours is None or theirs is None else ours - theirs

    check_exact(answer["dev_difference"], difference(mirror.dev))
    check_interval(answer, difference(mirror.scored))
    check_interval(answer, answer["difference"] if difference(mirror.scored) else None)
    assert answer["baseline_version"] == mirror.versions.get(name)


def _gate(asked, answer):
    verdicts = [
        holds(asked.mirror, rule, asked.model, asked.question.team)
        for rule in asked.options.get("rules", [asked.options])
    ]
    passed = verdicts if answer["passed"] else verdicts[: answer["failed_rule"]]
    assert False not in passed, f"a rule passed that fails by the plain score: {verdicts}"
    if not answer["passed"] and not asked.options["certify"]:
        assert not verdicts[answer["failed_rule"]], f"a rule failed that holds by the plain score: {verdicts}"
    if "rules" not in asked.options:
        exact = asked.score(asked.mirror.scored)
        low, high = (default if answer[end] is None else answer[end] for end, default in _OPEN_ENDS)
        check_interval({"low": low, "high": high}, exact)


def _dev(asked, answer):
    check_exact(answer["score"], asked.score(asked.mirror.dev))
    if "ids" in answer:
        rows = asked.population.within(asked.mirror.dev, asked.options.get("slice"))
        population = asked.population
        rows = sorted(rows, key=population.ids.__getitem__)
        assert answer["ids"] == [population.ids[row] for row in rows]
        if population.labels is not None and not asked.mirror.is_open_ended:
            labels = population.written(population.labels[rows])
            assert answer["labels"] == labels, f"the labels are {labels}"


_OPEN_ENDS = (("low", -np.inf), ("high", np.inf))
_CHECKS = {
    "submit": _submit,
    "submit_batch": _submit,
    "estimate": _estimate,
    "check": _check,
    "compare": _compare,
    "gate": _gate,
    "dev": _dev,
}
