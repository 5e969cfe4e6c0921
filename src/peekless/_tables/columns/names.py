"""What a column's name says: that it holds ids, values, or the probability of a class."""

import re
from collections.abc import Iterable
from functools import lru_cache

from peekless._tables.columns.classes import class_reader, folded
from peekless._tables.layout import Layout

UNNAMED = ""
# What pandas calls an index that has no name.
INDEX = "__index_level_0__"
LABELS = ("label", "labels", "target", "y", "y_true", "y_test", "truth", "class", "answer")

_ID = re.compile(
    r"(?i:(.*[\W_])?(id|ids|uid|uuid)|(row|item|image|img|task|doc|test|sample|user)id)|.*[a-z]I[dD]"
)
_TOKENS = ("input_ids", "token_type_ids", "position_ids", "label_ids")
_USUAL_ID = re.compile(
    r"(idx|index|key|row|item|name|file|path|image|img|photo|task|question|instance|sample|example|problem|case)s?"
    r"([ _]?(name|path|number))?"
)
_PREDICTION = re.compile(
    r"(\.|y[ _]?)?(pred|preds|predicted|prediction|predictions|hat)([ _.]?(label|class|value|y|target)s?)?"
)
_USUAL_VALUE = re.compile(
    r"(label|target|category|answer|value|score|output|expected|truth|prob|proba|logit|result)s?"
    r"|(label|target|category|answer|class|predicted|prediction)[ _]?id"
    r"|y|y_true|y_test|class|correct|probability|probabilities|references"
)
_MAY_FALL = re.compile(
    r"(?i)(?<![a-z])(cost|price|usd|latency|seconds|time|duration|tokens|loss|errors?|wer|cer|perplexity|toxicity)(?![a-z])"
)
_WORD = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|[^\w\s.:=()\[\]-]")
_OF_A_CLASS = re.compile(r"prob\w*|pred\w*|score|logit|confidence|class|label|target|p|pr|x|y|is")


def is_index(name: str) -> bool:
    """The names that pandas gives its index in Parquet, and on reading its own CSV back."""
    return folded(name) in ("unnamed: 0", INDEX)


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"(unnamed: \d+(\.\d+)?|__index_level_0__)?", folded(name)) is not None


def is_id(name: str) -> bool:
    """Whether a name such as `id`, `image_id` or `PassengerId` says so. `class_id` does not."""
    return (
        len(name) < 100 and bool(_ID.fullmatch(name.strip())) and not (may_be_value(name) or name in _TOKENS)
    )


def may_be_id(name: str) -> bool:
    return is_id(name) or _USUAL_ID.fullmatch(folded(name)) is not None


def is_prediction(name: str) -> bool:
    return _PREDICTION.fullmatch(folded(name)) is not None


def may_be_value(name: str) -> bool:
    return is_prediction(name) or _USUAL_VALUE.fullmatch(folded(name)) is not None


def is_note(name: str) -> bool:
    """Whether a column is about the rows, and holds neither ids nor values."""
    return folded(name) in ("usage", "split", "remarks", "notes", "comments", "timestamp")


def may_fall(name: str) -> bool:
    """Whether a score of this name may be better when it is lower."""
    return _MAY_FALL.search(name) is not None


def is_probability(name: str, layout: Layout) -> bool:
    return re.search("(?i)prob(?!l)|logit", name) is not None and not is_declared(name, layout)


def is_among(name: str | None, names: Iterable[str | None]) -> bool:
    return bool(name) and folded(name or "") in (folded(other or "") for other in names)


def is_declared(name: str, layout: Layout) -> bool:
    return is_among(name, (layout.id_column, layout.target_column, *layout.score_names))


def class_named(name: str, layout: Layout) -> str | None:
    """The class that a column is named for, as in `cat`, `prob_cat` or `P(1)`. `not_cat` gives the first class."""
    classes = layout.classes or ()
    for text in (name, re.sub("(?i)^(prob|pred)", "", name)):
        if (whole := class_reader(layout)(text)) in classes and (text == name or not may_be_value(name)):
            return whole
    words, class_of = words_of(name), _by_words(classes)
    for size in () if may_be_value(name) else range(len(words), 0, -1):
        for start in range(len(words) - size + 1):
            if (found := class_of.get(words[start : start + size])) is None:
                continue
            if start and words[start - 1] in ("not", "non", "no"):
                return classes[found == classes[0]] if len(classes) == 2 else None
            # The 0 of `fold_0` is no class, and that of `model_prob_0` is.
            others = words[:start] + words[start + size :]
            if (len(found) > 1 and not found.isdigit()) or any(map(_OF_A_CLASS.fullmatch, others)):
                return found
    return None


def words_of(name: str) -> tuple[str, ...]:
    return tuple(map(folded, _WORD.findall(name[:200])[:12]))


@lru_cache(maxsize=8)
def _by_words(classes: tuple[str, ...]) -> dict[tuple[str, ...], str | None]:
    found: dict[tuple[str, ...], str | None] = {}
    for name in classes:
        found[words_of(name)] = None if words_of(name) in found else name
    return found
