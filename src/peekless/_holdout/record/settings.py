"""What a holdout is. All of it is public, and only a change of rows alters it."""

from dataclasses import dataclass

from peekless._holdout.metrics import metric_named
from peekless._holdout.metrics.custom import Declaration
from peekless._tables.layout import Layout


@dataclass(frozen=True)
class Inherited:
    """What the first `events`, which an older format answered, leave to the rest of their edition (H25).

    Each new account opens at `opening_bits`. Its first question about any but the main metric costs `owed_bits`.
    """

    events: int
    about_whole_file: bool
    opening_bits: float
    owed_bits: float


@dataclass(frozen=True)
class Settings:
    """The counts of rows count groups where there are any."""

    metric: str
    layout: Layout
    step: float
    confidence: float
    rows: int
    reserve_rows: int = 0
    grouped: bool = False
    # Some rows are in the reserve, are dev rows, or are ignored.
    partly_scored: bool = False
    value_range: tuple[float, float] | None = None
    customs: tuple[Declaration, ...] = ()
    teams: int | None = None
    retire_at: float | None = None
    # Where there is a public bound, the count of bits past which one could be wider than `retire_at`.
    retire_bits: float | None = None
    # The host set no step, so it follows the rows, and a loss's cells shrink with the loss.
    default_step: bool = False
    # The classes were read from the labels.
    classes_from_labels: bool = False
    # The ids were given as text, so they are handed back as text even if they look like numbers.
    text_ids: bool = False
    other_metrics: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    dev_rows: int = 0
    # How many times rows came in, the first time included.
    batches: int = 1
    # The number of the event that last changed the scored rows, or 0.
    rows_since: int = 0
    inherited: Inherited | None = None

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those that were named at creation. A question may name any other that fits."""
        return (self.metric, *self.other_metrics)

    @property
    def spacing(self) -> str:
        """How the main metric's cells are spaced."""
        scale = metric_named(self.metric, self.layout, self.value_range, self.customs).scale
        return "shrinking" if self.default_step and scale.is_loss else "even"
