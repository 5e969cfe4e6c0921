"""The stored models that a question may name: a baseline, or the asker's own leader."""

from collections.abc import Sequence
from dataclasses import replace

from peekless._errors import InputError
from peekless._holdout.mechanisms.account import Origin
from peekless._holdout.mechanisms.gate import Gate
from peekless._holdout.mechanisms.question import Question
from peekless._holdout.mechanisms.scoring import Scoring, Target
from peekless._holdout.record.entries import Entry, covers_open_rows
from peekless._holdout.record.period import Period
from peekless._holdout.service.measuring import Measuring, Model, form_of_a_run
from peekless._holdout.store import entries
from peekless._holdout.store.vault import Vault
from peekless._shared.text import quoted
from peekless._tables.values import Values, serves

LEADER = "leader"


def opponent(vault: Vault, period: Period, team: str, name: str) -> Entry:
    """The latest baseline of this name; or else the team's leader, by its name or as `LEADER`."""
    entry = next(reversed(entries.baselines(vault, name)), None) or _leader(vault, team, name)
    if entry is None:
        names = list(entries.baseline_versions(vault))
        known = (
            f"There {'are' if names[1:] else 'is'} {', '.join(map(quoted, names[:10]))}. " if names else ""
        )
        raise InputError(
            f"There is no baseline named {quoted(name)}, and no leader of yours. {known}Store one with `peekless "
            "baseline` or set_baseline."
        )
    if covers_open_rows(entry, period):
        return entry
    if entry.version is None:
        raise InputError(
            f"The vault does not hold the predictions of the leader {entry.title} for the present rows. Give its "
            "predictions in place of its name, or store it as a baseline. Nothing was spent."
        )
    rows = (
        "the rows that were added since it was stored"
        if entry.number < period.open_from
        else "this edition's rows"
    )
    raise InputError(
        f"The baseline {quoted(name)} lacks {rows}. Store it again, with `peekless baseline` or set_baseline. "
        "Nothing was spent."
    )


def naming(question: Question, period: Period, team: str, opponents: Sequence[Entry]) -> Question:
    """The question, with the public facts of its opponents. A team pays for what the host knew in choosing one."""
    origins = [it.origin for it in opponents if it.origin and it.team != team and it.number > period.renewed]
    question = question.with_baselines([it.version for it in opponents], [it.guess for it in opponents])
    is_apart = period.settings.teams and any(it.team != team for it in opponents)
    return replace(question, origin=max(origins, default=Origin())) if is_apart else question


def measured_opponent(
    measuring: Measuring, question: Question, name: str, entry: Entry, predictions: Values
) -> Model:
    """It is measured only on the targets that it is compared on."""
    rules = question.conditions if isinstance(question, Gate) else []
    targets = [rule.target for rule in rules if rule.baseline == name] or measuring.targets
    for target in targets:
        if not _serves(measuring.scoring, target, entry, predictions):
            raise InputError(
                f"What is stored of {quoted(name)} does not give this metric: it lacks the probabilities, the "
                "classes or the score that this needs. Store it again as a baseline, with them. Nothing was spent."
            )
    if not entry.by_run:
        measuring.on(targets).check(predictions)
    return measuring.on(targets).of_predictions(predictions)


def _serves(scoring: Scoring, target: Target, entry: Entry, predictions: Values) -> bool:
    """A run's predictions are not looked at, since it made them from the scored rows."""
    layout, form, score = scoring.settings.layout, scoring.of(target).metric.expects, 0
    if layout.scores:
        score = layout.score_names.index(layout.score_of(target.metric or scoring.settings.metric))
    if not entry.by_run:
        return serves(predictions, form, score)
    is_baseline = entry.version is not None
    stored = form_of_a_run(scoring, is_baseline)
    is_of_each_class = stored == "probabilities" or (stored == "ranking" and len(layout.classes or ()) > 2)
    return (is_baseline or not score) and (
        form == stored or (is_of_each_class and form in ("class", "ranking"))
    )


def _leader(vault: Vault, team: str, name: str) -> Entry | None:
    position = vault.position(team)
    if position is None or position.lead is None or name not in (position.lead.name, LEADER):
        return None
    return entries.of_lead(vault, position.lead)
