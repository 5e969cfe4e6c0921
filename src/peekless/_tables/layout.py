"""A holdout's schema: settled at creation, stored, and met by all later input."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, TypeAlias

from peekless._tables.logs.schema import LogSchema

# What a metric takes. "ranking" is numbers of which only the order counts, and "score" is an item's own score.
Form: TypeAlias = Literal["class", "number", "probabilities", "ranking", "score"]
ClassType: TypeAlias = Literal["text", "int", "float", "bool"]

# The name of an item's score where the host gave it none.
UNNAMED_SCORE = "mean_score"


@dataclass(frozen=True)
class ItemScore:
    """One of the scores that each item gets, for `metric` or `other_metrics` in `Holdout.create(items=...)`.

    Args:
        name: Its column in a table or its name in a log, and what a question calls it.
        score_range: The least and the greatest score that an item can get. A score outside it is refused.
        higher_is_better: Which way it improves. By default, as the log of the items says, or else higher.
        binary: Every score is 0 or 1, which gives narrower intervals.

    Examples:
        >>> from peekless import Holdout
        >>> cost = ItemScore("cost", score_range=(0, 0.5), higher_is_better=False)
        >>> holdout = Holdout.create(None, items=5000, metric="acc", other_metrics=[cost])
    """

    name: str
    _: KW_ONLY
    score_range: tuple[float, float] = (0.0, 1.0)
    higher_is_better: bool | None = None
    binary: bool = False

    @property
    def _worst(self) -> float:
        return self.score_range[1 if self.higher_is_better is False else 0]


@dataclass(frozen=True)
class Layout:
    """Public facts only, so a message may depend on any of them."""

    # The one form that serves all the metrics named at creation. A question may ask for another.
    expects: Form
    # As the host wrote them. None for numbers, items and open-ended text.
    classes: tuple[str, ...] | None = None
    class_type: ClassType = "text"
    # The last of two classes is known to be the positive one: by the host's word, or as 1, true and yes are.
    has_positive: bool = True
    # A text is a class only as it is written. Otherwise letter case and the spelling of a number do not count.
    exact_spelling: bool = False
    # The labels of a vault from before classes were read from them, if they are few. Answers must include one.
    usual_answers: tuple[str, ...] = ()
    # The declared range of the labels. Predictions may lie outside it.
    limits: tuple[float, float] | None = None
    # Each item's scores, the main one first, with their directions settled. Empty where there are labels.
    scores: tuple[ItemScore, ...] = ()
    empty_is_wrong: bool = False
    absent_is_worst: bool = False
    id_column: str | None = None
    target_column: str | None = None
    group_column: str | None = None
    # Without `weighted`, a column of that name which the host said holds no weights.
    weight_column: str | None = None
    grouped: bool = False
    weighted: bool = False
    # Each value of these columns makes a slice `COLUMN=VALUE`.
    slice_columns: tuple[str, ...] = ()
    # The slices that were given as masks, whatever their names look like.
    mask_slices: tuple[str, ...] = ()
    # What dev rows show beside their labels.
    inputs: tuple[str, ...] = ()
    # Which of a table's rows are taken, as `COLUMN=VALUE` or "all".
    only: str | None = None
    logs: LogSchema = field(default_factory=LogSchema)

    @property
    def score_names(self) -> tuple[str, ...]:
        return tuple(score.name for score in self.scores)

    def score_of(self, metric: str) -> str:
        """The item score that a metric is of: `cost` itself, `acc` for `acc/pass@2`, and the main one for `pass@2`."""
        named = (name for name in (metric, metric.rpartition("/")[0]) if name in self.score_names)
        return next(named, self.score_names[0])

    @property
    def value_column(self) -> str:
        """What a submission's one column of values is called in a sample or a hint."""
        if self.expects != "score":
            return self.target_column or "prediction"
        return next((name for name in self.score_names if name != UNNAMED_SCORE), "score")

    @property
    def only_column(self) -> str:
        return (self.only or "").rpartition("=")[0]

    @property
    def fields(self) -> tuple[str, ...]:
        """The columns, beside the ids and the labels, that the rows are read with."""
        named = (self.group_column, self.weight_column, *self.slice_columns, *self.inputs)
        return tuple(dict.fromkeys(name for name in named if name))


@dataclass(frozen=True)
class Wanted:
    """What one question needs of a submission. By default, what the holdout's main metric does."""

    forms: tuple[Form, ...] = ()
    # The names of the item scores that it asks about.
    scores: tuple[str, ...] = ()
    # The asker's word on which column holds the values.
    column: str | None = None
    # They are a baseline's, which later questions may ask about with any metric.
    is_baseline: bool = False
