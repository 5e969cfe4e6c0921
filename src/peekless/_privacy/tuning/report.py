"""The report of a search, for a reviewer. It is made from the public settings and the winner alone."""

import math
import textwrap
from collections import Counter

from peekless._privacy.accountant import Price
from peekless._privacy.accountant.bounds import CLOSED_FORM, COMPOSITION, HULL, ONE_RUN, RENYI
from peekless._privacy.figures import digits_up
from peekless._privacy.guarantees import NEIGHBOURS, Guarantee, trains
from peekless._privacy.stopping import EachOnce, Fixed
from peekless._privacy.tuning.settings import KNOWN_THRESHOLD, Settings
from peekless._shared.text import counted, printable, quoted

_LABEL_WIDTH = 14
_WIDTH = 100
_MOST_GUARANTEES_SHOWN = 20
_BOUNDS = {
    HULL: "This library's own bound for the best of a random number of runs, which is not peer reviewed",
    RENYI: "Papernot and Steinke (2022), by Rényi differential privacy, with this library's own sharper "
    "form for Poisson",
    CLOSED_FORM: "Liu and Talwar (2019) and Papernot and Steinke (2022), for pure runs",
    COMPOSITION: "The cost of publishing every run that the law allows",
    ONE_RUN: "The cost of one run, since the law allows no more",
    KNOWN_THRESHOLD: "Liu and Talwar (2019), with this library's own term for a cap",
}
_DONE = (
    "peekless copied the model, split and sampled people in secret, took and clipped each person's gradient, "
    "added cryptographic noise, averaged the weights and scored them. The output holds tensors alone."
)


def write_report(
    settings: Settings, cost: Price, candidate: object, score: float | None, released: str, name: str | None
) -> str:
    neighbours = "add or remove one person, with all their rows" if settings.owned else NEIGHBOURS
    fixed = isinstance(settings.search.stopping, EachOnce | Fixed) and settings.threshold is None
    number = "The losing runs" if fixed else "How many runs or jobs there were, the losing runs"
    sections = {
        "Guarantee": _guarantee(settings, cost),
        "Bound": _bound(settings, cost),
        "Neighbours": [f"Data sets are neighbours if you {neighbours}."],
        "Law": [*_law(settings), *settings.doubts],
        "Candidates": [f"From {settings.candidates}."],
        "Ledger": ["None." if name is None else f"Charged as {quoted(name, 200)} before the first run."],
        "Released": _released(settings, candidate, score, released),
        "Done" if settings.owned else "Declared": [*([_DONE] if settings.owned else []), *_runs(settings)],
        "Trusted": _trusted(settings),
        "Kept secret": [f"{number}, their logs, the time taken, and any interruption."],
    }
    lines = ["Private tuning report", ""]
    for label, paragraphs in sections.items():
        for position, paragraph in enumerate(paragraphs):
            lead = ("" if position else label).ljust(_LABEL_WIDTH)
            hanging = " " * (_LABEL_WIDTH + 2)
            lines += textwrap.wrap(paragraph, _WIDTH, initial_indent=lead, subsequent_indent=hanging)
    return "\n".join(lines)


def rounded_up(amount: float) -> str:
    """An ε or a δ to four significant digits, never below its value."""
    return "∞" if math.isinf(amount) else f"{digits_up(amount):g}"


def _guarantee(settings: Settings, cost: Price) -> list[str]:
    total = f"ε = {rounded_up(cost.epsilon)} at δ = {rounded_up(cost.delta)}"
    if not settings.private:
        return ["None. This search had a seed, so it is not private.", f"Without a seed it would be {total}."]
    if math.isinf(cost.epsilon):
        return [f"None: {total}. Ask for the report at a larger delta."]
    return [f"{total}, in total, for the whole search and what it released."]


def _bound(settings: Settings, cost: Price) -> list[str]:
    words = _BOUNDS[cost.bound]
    if settings.final is not None:
        search = (
            "by this library's own bounds" if cost.bound == COMPOSITION else "by Rényi differential privacy"
        )
        words = f"The search and the last run, composed {search}. That is not peer reviewed"
    return [f'{words} ("{cost.bound}" in the proofs).']


def _law(settings: Settings) -> list[str]:
    stopping = settings.search.stopping
    if isinstance(stopping, EachOnce):
        lines = ["EachOnce(): every candidate, in order."]
    else:
        drawn = "" if isinstance(stopping, Fixed) else "The number of runs is drawn once, in secret. "
        lines = [f"{stopping!r:.300}. {drawn}Each run picks its candidate independently."]
    if settings.threshold is not None:
        lines.append(f"The search stops at the first run to score {settings.threshold!r} or more.")
    if settings.search.subsample < 1:
        lines.append(f"All runs share one secret Poisson sample, at rate {settings.search.subsample!r}.")
    return lines


def _released(settings: Settings, candidate: object, score: float | None, released: str) -> list[str]:
    if released == "nothing":
        return ["Nothing: no run won. The cost is the same."]
    named = f"Candidate {printable(repr(candidate)):.400}"
    failed = (
        []
        if settings.final is None or released == "last run"
        else ["The last run failed. The cost is the same."]
    )
    if score is None:
        output = "the output of its last run" if released == "last run" else "its output"
        return [f"{named}, and {output}. Its score is withheld: it did not come from private_score.", *failed]
    if released == "last run":
        return [f"{named}, its score of {score:.6g} in the search, and the output of its last run."]
    return [f"{named}, its output, and its score of {score:.6g}.", *failed]


def _runs(settings: Settings) -> list[str]:
    search = settings.search
    part = "output and score" if search.validation is None else "training"
    kinds = Counter(search.guarantees)
    lines = [
        f"One run's {part}: {guarantee!r}"
        + (f", for {counted(times, 'candidate')}." if len(kinds) > 1 else ".")
        for guarantee, times in kinds.most_common(_MOST_GUARANTEES_SHOWN)
    ]
    if len(kinds) > _MOST_GUARANTEES_SHOWN:
        lines.append(f"And {counted(len(kinds) - _MOST_GUARANTEES_SHOWN, 'other guarantee')}.")
    if isinstance(search.validation, Guarantee):
        lines.append(f"One run's score, on separate rows: {search.validation!r}.")
    elif search.validation is not None:
        lines.append("Scores come from public rows, which are not protected.")
    if settings.final is not None:
        lines.append(f"The last run, on all the rows: {settings.final!r}.")
    return lines


def _trusted(settings: Settings) -> list[str]:
    search, declared = settings.search, not settings.owned
    separate = declared and isinstance(search.validation, Guarantee)
    statements = {
        "data[i], make_model, loss, score and any optimiser use no other person's data, such as a mean or a "
        "maximum. Each row has its own person's id, and size is a public figure.": settings.owned,
        "Each run, failures included, keeps its declared guarantee. peekless does not see its training.": declared,
        "The score that ranks a run has the noise that this guarantee needs.": (
            declared and search.validation is None
        ),
        "A run's output holds no row, and nothing else that the guarantee does not cover.": declared,
        "The sampling rate, the steps and the gradient's divisor do not depend on the data.": (
            declared and any(map(trains, search.guarantees))
        ),
        "No row serves both training and validation, and a row's side does not depend on others.": separate,
        "A run reads validation rows only for its score.": separate,
        "Runs read no row outside the sample, but for validation.": search.subsample < 1,
        "Runs share no seed, model, cache or saved state. One that is made again starts afresh.": declared,
        "The candidates were chosen without the data.": True,
        "The search was not repeated or dropped because of its progress.": True,
        "A lost run that was made again follows its seed, or was lost whatever its outcome. Any that was not "
        "made again was lost independently of other runs, with the same chance.": True,
    }
    return [statement for statement, applies in statements.items() if applies]
