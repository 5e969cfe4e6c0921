"""What "true score" means for a holdout, and what its claims rest on, in plain words."""

from peekless._errors import InputError
from peekless._holdout.mechanisms.scoring import Scoring, Target
from peekless._holdout.metrics.balanced import ALIKE
from peekless._holdout.record.settings import Settings
from peekless._shared.text import counted, quoted


def assumptions(scoring: Scoring, corrections: int = 0) -> list[str]:
    """`corrections` counts the labels that the host has corrected."""
    settings = scoring.settings
    units = "groups" if settings.grouped else "items" if settings.layout.scores else "rows"
    metrics = [scoring, *(scoring.of(Target(name)) for name in settings.other_metrics)]
    silent = [_silent(it, units) for it in metrics if not it.has_interval]
    if len(silent) == len(metrics):
        return silent
    return [
        f"The true score is the expected score on fresh {units} from the same source.",
        f"The {units} are independent draws from that source.",
        "If submitters see the inputs, it is the expected score on those inputs, given what they know.",
        "Submitters learn of the labels and per-item scores only through this holdout's answers."
        + (" The dev rows are public, and no claim is about them." if settings.dev_rows else ""),
        f"No other holdout was made from these {units}, and no older copy was restored.",
        *_of_scores(scoring),
        *_of_history(settings, corrections),
        *silent,
    ]


def _silent(scoring: Scoring, units: str) -> str:
    has_lost_it = any(it.sensitivities for it in scoring.settings.customs if it.name == scoring.name)
    reason = ", since its sensitivity was given as a number, for more rows than these" if has_lost_it else ""
    return (
        f"This {scoring.name} has no interval{reason}. Its scores are on the holdout's {units} alone, and can be "
        "overfitted."
    )


def _of_scores(scoring: Scoring) -> list[str]:
    settings, layout = scoring.settings, scoring.settings.layout
    is_plain = not (settings.grouped or layout.weighted)
    assuming = [name for name in ("auc", "balanced_accuracy") if is_plain and _fits(scoring, name)]
    whose = "All claims" if settings.metric in assuming else f"The claims for {' and '.join(assuming)}"
    lines = [
        (
            settings.grouped and not layout.weighted,
            "Every group counts alike, and shares its weight among its rows.",
        ),
        (
            layout.weighted,
            "Scores are weighted. The true score is given the largest weight, which bounds the others.",
        ),
        (not layout.scores, "No summary of the scored labels, such as class counts, is published."),
        (layout.scores, "A system that samples at random does so independently for each item."),
        (
            layout.scores,
            "If a model grades the items, the interval is about that judge's score, and not the judge's own errors.",
        ),
        (
            settings.classes_from_labels
            or layout.usual_answers
            or (not layout.classes and _fits(scoring, "balanced_accuracy")),
            "The classes were read from the labels. That these classes occur is taken as known to everyone.",
        ),
        (settings.slices, "The slices were made from the inputs. One made from the labels gives them away."),
        (assuming, f"{whose} also assume that {ALIKE}."),
        *(
            (
                it.per_row or it.sensitivities,
                f"Each value of {quoted(it.name)} depends on its own row alone. That was not checked."
                if it.per_row
                else f"The declared range and sensitivity of {quoted(it.name)} are right. They were not checked.",
            )
            for it in settings.customs
        ),
        (
            scoring.has_interval
            and settings.reserve_rows
            and not scoring.metric.has_test(settings.reserve_rows, False),
            "reveal has no interval, since the sensitivity was given as a number, for more rows than the reserve has. "
            "Give it as a function of the number of rows.",
        ),
    ]
    return [line for applies, line in lines if applies]


def _of_history(settings: Settings, corrections: int) -> list[str]:
    inherited = settings.inherited
    lines = [
        (
            settings.reserve_rows,
            "The intervals of reveal have a confidence of their own, apart from that of the answers before it.",
        ),
        (
            settings.batches > 1,
            f"Rows came in {settings.batches:,} batches. If their source drifted, a claim is about their mix.",
        ),
        (
            settings.rows_since > 0,
            f"The rows last changed at event {settings.rows_since:,}. Each claim is about the rows of its own time.",
        ),
        (
            inherited and inherited.about_whole_file,
            f"The claims up to event {inherited.events:,} were about the score on the whole file, "
            "reserve included. The confidence holds for those, and apart from them for the later ones."
            if inherited
            else "",
        ),
        (
            inherited and inherited.owed_bits,
            f"This vault published a summary of its class counts. An asker's first question about any metric but "
            f"{settings.metric} costs {inherited.owed_bits if inherited else 0:.0f} bits more.",
        ),
        (
            corrections > 0,
            f"{counted(corrections, 'label was', 'labels were')} corrected. Every claim before the reveal is about "
            "the labels as first given. The reveal's assume that no correction was chosen by an entry's results.",
        ),
        (
            settings.teams is not None,
            f"At most {settings.teams or 0:,} teams take part, and none uses another's results. A team that uses the "
            "host's baseline pays for what the host had learnt.",
        ),
    ]
    return [line for applies, line in lines if applies]


def _fits(scoring: Scoring, name: str) -> bool:
    try:
        return scoring.of(scoring.checked_target(name, None)).metric.assumes is not None
    except InputError:
        return False
