"""Says when a random search is not the best use of a total."""

from peekless._privacy.planning.laws import USUAL_MISS, Goal, LawChoice, noise_of
from peekless._privacy.stopping import EachOnce, Fixed
from peekless._shared.text import counted

# On the digits of docs/benchmarks.md, with 4,000 rows, one run of a random candidate beats a
# search at ε = 0.5 and loses to it at ε = 1. This is a rule of thumb from that one task.
_LEAST_EPSILON_TIMES_ROWS = 3000
_FEW_ROWS = 4000
_MUCH_MORE_NOISE = 2.5


def advise(
    goal: Goal, chosen: LawChoice, lone: LawChoice, noise: float, rows: int | None, final: float
) -> tuple[str, ...]:
    """Sentences on composition and on not searching.

    `noise` is that of a planned run's score, and `lone` is one run with the whole total. `final` is a last
    run's share of it.
    """
    if chosen.stopping == Fixed(1):
        return ("Not searching is better here: the plan is one run of one candidate.",)
    ratio = noise / noise_of(lone.run)
    cost = f"A run of this search has about {ratio:.1f} times the noise of a lone run."
    sentences = _on_composition(goal, chosen, ratio, final)
    if goal.epsilon * (rows or _FEW_ROWS) < _LEAST_EPSILON_TIMES_ROWS:
        size = f"{rows:,} rows" if rows else "a few thousand rows"
        sentences.append(
            f"Not searching {'may' if final else 'is likely to'} be better at epsilon = {goal.epsilon:g} with "
            f"{size}, by a rule of thumb from one task. {cost} Make no search, and train once with "
            f"settings from public data{'' if final else '; or end the search with a last run on all rows'}."
        )
    elif noise_of(chosen.run) > _MUCH_MORE_NOISE * noise_of(lone.run):
        sentences.append(
            f"Not searching may be better. {cost} More runs, or a higher chance of missing, may lower that."
        )
    return (*sentences, *_on_missing(chosen.chance_of_missing))


def doubts(chance_of_missing: float, epsilon: float, people: float) -> tuple[str, ...]:
    """Why a search with a last run is likely to disappoint, if it is."""
    noisy = (
        f"With epsilon = {epsilon:g} and about {people:,.0f} people, noise may matter more than settings, by a rule "
        "of thumb from one task. One training with settings from public data, by PrivateTrainer, may do better."
    )
    return (
        *_on_missing(chance_of_missing),
        *([noisy] if epsilon * people < _LEAST_EPSILON_TIMES_ROWS else []),
    )


def _on_missing(chance: float) -> list[str]:
    if chance <= 2 * USUAL_MISS:
        return []
    return [
        f"This search runs no good candidate with chance {chance:.0%}. More runs, or a narrower range of "
        "candidates, would lower that."
    ]


def _on_composition(goal: Goal, chosen: LawChoice, ratio: float, final: float) -> list[str]:
    if isinstance(chosen.stopping, EachOnce):
        return [
            "Composition is better here: running each candidate once misses none, and no random law that you "
            "can afford needs much less noise."
        ]
    # Composing n runs multiplies normal noise by √n, and Laplace noise by n. A last run takes its share first.
    few = int(min((ratio**2 if goal.delta else ratio) * (1 - final), goal.runs))
    if few < 2:
        return []
    return [
        f"Composition is better if you can narrow the search to {counted(few, 'candidate')} or fewer: "
        "running each of them once then needs no more noise, and misses none."
    ]
