"""Decides which metric, filter, prompt or model is meant, where a log holds several.

A choice is the text `KEY=VALUE`, or `TASK/KEY=VALUE` for one task of a suite. What the log that made a
holdout offered is remembered in the same form, with one text for each option. The options of a lone task
stand without its name, which is in `task=NAME`. `lower=METRIC` says that lower is better for a metric, and
`several=KEY` that the log had more than one prompt or provider.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.layout import Layout
from peekless._tables.notices import warn

KEYS = ("filter", "id", "metric", "prompt", "provider", "reducer", "scorer", "task", "weight")
# These say how an item is measured. A prompt or a provider is what is measured, and is never remembered.
_MEASURING = ("filter", "metric", "reducer", "scorer")
_COMPARED = ("prompt", "provider")
LM_EVAL_KEYS = ("metric", "filter", "task", "weight")
INSPECT_KEYS = ("scorer", "reducer")
# The tool that a remembered key gives away, with all that can be chosen in its logs.
_TOOL_OF = {"filter": ("lm-evaluation-harness", *LM_EVAL_KEYS), "reducer": ("Inspect", *INSPECT_KEYS)}
_COLUMNS = ("metric", "scorer")
_MOST_LISTED = 30
_IN_PYTHON = 'In Python, pass choose={"KEY": "VALUE", ...}.'


def choice_texts(choose: object) -> tuple[str, ...]:
    """None, a text, several texts or a mapping, as `KEY=VALUE` texts that have been checked."""
    if isinstance(choose, Mapping):
        texts = tuple(f"{key}={'' if value is None else value}" for key, value in choose.items())
    elif isinstance(choose, Iterable) and not isinstance(choose, str):
        texts = tuple(map(str, choose))
    else:
        texts = () if choose is None else (str(choose),)
    parse_choices(texts)
    return texts


def parse_choices(choose: Sequence[str]) -> dict[str, str]:
    """`KEY=VALUE` texts as a mapping. A key takes one value, so a host's choice cannot be overridden."""
    chosen: dict[str, str] = {}
    for text in choose:
        name, _, value = (part.strip() for part in text.partition("="))
        task, slash, key = name.rpartition("/")
        if key not in (_MEASURING if slash else KEYS) or (slash and not task) or not value:
            raise InputError(
                f"A choice is KEY=VALUE, where KEY is one of {', '.join(KEYS)}; got {quoted(text)}. "
                f"For one task, write TASK/KEY=VALUE with one of {', '.join(_MEASURING)}."
            )
        if chosen.setdefault(name, value) != value:
            raise _chosen_twice(key, chosen[name], value)
    return chosen


def require_chosen(layout: Layout) -> None:
    """Refuse a layout by which a log like the holdout's first could not be read."""
    require_readable(layout)
    undecided = _undecided(layout)
    if questions := [question for name, question in undecided.items() if name not in _COMPARED]:
        start = "A log like the one that made this holdout needs a choice. Nothing was changed."
        raise InputError("\n".join([start, *_first(questions), _IN_PYTHON]))
    if advice := with_first_options(layout)[1]:
        warn(advice)


def require_readable(layout: Layout) -> None:
    """Refuse a choice that a harness's log is all but sure to fail on, and warn of one that it may fail on."""
    first = _choice_of(with_first_options(layout)[0])
    try:
        first.check_keys()
        doubts = list(_new_names(first))
        for (task, key), options in first.known.items():
            if (picked := first.pick(key, options, task)) in first.lower(task) and key == "metric":
                raise InputError(
                    f"Lower is better for {quoted(picked)}, and a holdout takes higher scores to be better. "
                    "Choose another metric."
                )
    except InputError as error:
        raise InputError(f"{error} Nothing was run or spent.") from None
    if doubts:
        warn("\n".join([*_first(doubts), "Unless the harness logs what was chosen, the run will fail."]))


def _new_names(first: "Choice") -> Iterator[str]:
    """A harness may log more than the first log did, so a new name is refused only if it looks like a slip."""
    for name, value in first.given.items():
        task, _, key = name.rpartition("/")
        lists = [had for (at, of), had in first.known.items() if of == key and task in ("", at)]
        if (options := sorted(set().union(*lists))) and value not in options:
            doubt = (
                f"The log that made this holdout had no {key} {quoted(value)}, only {_listing(options, {})}."
            )
            if meant := _misspelt(value, options):
                raise InputError(f"{doubt} Did you mean {quoted(meant)}?")
            yield doubt


def with_first_options(layout: Layout) -> tuple[Layout, str | None]:
    """The layout that takes the first option wherever no choice was made, and a warning if there is such a place.

    A harness's log is read only after the whole evaluation has run, which is too late to ask.
    """
    if not (undecided := _undecided(layout)):
        return layout, None
    first = _choice_of(layout)
    kept = [text for text in layout.log_options if text.partition("=")[0] not in undecided]
    for name in undecided:
        lower = first.lower(name.rpartition("/")[0])
        ranked = sorted((option in lower, option) for option in first.remembered[name])
        kept.append(f"first={name}" if name in _COMPARED else f"{name}={ranked[0][1]}")
    start = (
        "If the harness writes a log like the one that made this holdout, the first of each by name is read."
    )
    return replace(layout, log_options=tuple(kept)), "\n".join([start, *_first(undecided.values())])


def _choice_of(layout: Layout) -> "Choice":
    return Choice(layout.log_choice, columns=layout.score_columns, remembered=layout.log_options)


def _undecided(layout: Layout) -> dict[str, str]:
    """The question for each remembered name that needs a choice."""
    first, questions = _choice_of(layout), {}
    for name, options in first.remembered.items():
        task, _, key = name.rpartition("/")
        if key not in _MEASURING or len(options) < 2 or (layout.score_columns and key in _COLUMNS):
            continue
        wanted = first.given.get(key)
        is_for_others = wanted not in options and (key, wanted) in first.offered_before
        if _of_task(task or first.lone_task, key) not in first.given and (not wanted or is_for_others):
            notes = dict.fromkeys(first.lower(task), "passed over, since lower is better")
            questions[name] = _several(name, _listing(sorted(options), notes))
    for key in first.remembered.get("several", ()):
        if not first.given.keys() & {"prompt", key}:
            questions[key] = f"The log holds several {key}s. {_how(key)}"
    return questions


def _misspelt(value: str, options: Iterable[str]) -> str | None:
    """The option that differs from `value` only in letter case or punctuation."""
    bare = {re.sub(r"[\W_]", "", it).lower(): it for it in options}
    return bare.get(re.sub(r"[\W_]", "", value).lower())


class Choice:
    """Gathers every open question about a log or a suite of logs, so that one message can ask them all.

    Without `scored`, the log only gives a holdout its items, and a missing choice is just a warning.
    `columns` names the metrics or scorers to read, where an item has several scores.
    """

    def __init__(
        self,
        choose: Sequence[str],
        *,
        scored: bool = True,
        columns: Sequence[str] = (),
        remembered: Sequence[str] = (),
    ) -> None:
        self.given, self.scored, self.columns = parse_choices(choose), scored, columns
        self.remembered: dict[str, list[str]] = defaultdict(list)
        for name, _, value in (text.partition("=") for text in remembered):
            self.remembered[name].append(value)
        # Where the log adds rows to a holdout, how that holdout's ids begin.
        self.held = self.remembered.get("held", [])
        self.is_suite = bool(self.held) or any("/" in name for name in self.remembered)
        self.lone_task = "".join(self.remembered.get("task", ()))
        # What each task offered, under the task's name.
        self.options: list[str] = []
        self.undecided: list[str] = []
        self._faults: list[str] = []
        self._tasks: set[str] = set()
        # Choices that some task lacked, with the refusal to give if no task has them.
        self._lacked: dict[tuple[str, str], str] = {}
        self._found: set[tuple[str, str]] = set()
        # The remembered options of each task and key.
        self.known = {
            (name.rpartition("/")[0] or self.lone_task, key): values
            for name, values in self.remembered.items()
            if (key := name.rpartition("/")[2]) in _MEASURING
        }
        self.offered_before = {(key, value) for (_, key), values in self.known.items() for value in values}

    @property
    def is_complete(self) -> bool:
        """Whether every question so far has its answer."""
        return not (self.undecided or self._faults)

    def to_remember(self) -> tuple[str, ...]:
        """The options, as a holdout that is made from this log keeps them."""
        options = tuple(dict.fromkeys(self.options))
        if self.held or len(self._tasks) != 1 or not (task := min(self._tasks)):
            return options
        return (f"task={task}", *(text.removeprefix(f"{task}/") for text in options))

    def lower(self, task: str) -> list[str]:
        """The remembered metrics of this task for which lower is better."""
        return self.remembered.get(_of_task("" if task == self.lone_task else task, "lower"), [])

    def check_keys(self) -> None:
        """Refuse a choice that no log from the tool that made the holdout could meet."""
        for key in sorted(_TOOL_OF.keys() & {key for _, key in self.known}):
            self.allow(*_TOOL_OF[key])
        for key in _COLUMNS:
            self._require_column(key)

    def allow(self, tool: str, *keys: str) -> None:
        """Refuse a choice that means nothing in this tool's logs."""
        if foreign := [key for name in self.given if (key := name.rpartition("/")[2]) not in keys]:
            offer = f"You can choose its {', '.join(keys)}." if keys else "It needs no choice."
            raise InputError(f"A log from {tool} has no {foreign[0]} to choose. {offer}")
        if self.given.get("weight", "items") != "items":
            raise InputError(
                "A holdout weighs every item alike, so the only weight to choose is weight=items."
            )

    def pick(
        self, key: str, options: Iterable[str], task: str = "", notes: Mapping[str, str] | None = None
    ) -> str:
        """The option that was chosen or remembered, or the only one. Otherwise empty, and `ask` will ask."""
        names, wanted = sorted(set(options)), self.given.get(key)
        own = self.given.get(f"{task}/{key}")
        if own and wanted and wanted in names and own != wanted:
            raise _chosen_twice(key, wanted, own)
        return self._pick(key, names, wanted, task, notes or {})

    def pick_columns(self, key: str, options: Iterable[str], task: str = "") -> list[str]:
        """The metric or scorer behind each of an item's scores."""
        if not self.columns:
            return [self.pick(key, options, task)]
        self._require_column(key)
        names = sorted(set(options))
        return [self._pick(key, names, column, task, {}) for column in self.columns]

    def ask(self) -> None:
        """Raise the questions that are still open, or warn of them if no score is wanted yet."""
        self._faults += [fault for wanted, fault in self._lacked.items() if wanted not in self._found]
        # A later log may cover only some of the tasks, but the first has them all.
        if not (self.scored or self.held):
            self._faults += self.for_no_task(self._tasks)
        if self._faults or (self.undecided and self.scored):
            raise InputError("\n".join([*_first([*self._faults, *self.undecided]), _IN_PYTHON]))
        if self.undecided:
            start = "A log like this one cannot be scored until you say what to read from it."
            end = (
                "Choose when you make the holdout, or else with every log that you submit. To keep several "
                "metrics or scorers, give --metric once for each."
            )
            warn("\n".join([start, *_first(self.undecided), end, _IN_PYTHON]))

    def for_no_task(self, tasks: Iterable[str]) -> list[str]:
        """The refusal of each choice that is for none of these tasks."""
        others = {name.rpartition("/")[0] for name in self.given} - {"", *tasks}
        return [f"The log has no task {quoted(task)} to make a choice for." for task in sorted(others)]

    def _require_column(self, key: str) -> None:
        if self.columns and self.given.get(key, self.columns[0]) not in self.columns:
            raise InputError(
                f"This holdout reads {_listing(self.columns, {})} from every log, so the {key} "
                f"{quoted(self.given[key])} cannot be chosen. Leave that choice out."
            )

    def _pick(
        self, key: str, names: list[str], wanted: str | None, task: str, notes: Mapping[str, str]
    ) -> str:
        if key in _MEASURING:
            self._tasks.add(task)
        name = f"{task}/{key}" if task and self.is_suite and key in _MEASURING else key
        subject = "The log" if name == key else f"The task {quoted(task)}"
        own, listing = self.given.get(f"{task}/{key}"), _listing(names, notes)
        # In a log that adds rows, another name is another task. In any other log, the task was renamed.
        is_new = self.held and self.lone_task and task not in ("", self.lone_task)
        before = self.remembered.get(f"{task}/{key}") or ([] if is_new else self.remembered.get(key, []))
        if wanted is not None and wanted in names:
            self._found.add((key, wanted))
            names = [wanted]
        elif wanted is not None and wanted in before:
            self._faults.append(
                f"{subject} has no {key} {quoted(wanted)}. It has {listing}. The log that made the holdout had "
                f"{quoted(wanted)} there, so evaluate with it again."
            )
            return ""
        elif own in names:
            names = [own]
        elif missing := own or wanted:
            fault = f"{subject} has no {key} {quoted(missing)}. It has {listing}."
            if not (own or name == key):
                names = _as_before(key, names, before, subject)
            if own or name == key or len(names) != 1:
                self._faults.append(fault if name == key else f"{fault} {_how(name)}")
                return ""
            # A task that is known to lack it may come without the tasks that have it.
            if (key, missing) not in self.offered_before or (self.scored and not before):
                self._lacked.setdefault((key, missing), fault)
        elif key in _MEASURING:
            names = _as_before(key, names, before, subject)
        elif len(names) > 1 and key in self.remembered.get("first", ()):
            warn(f"The log holds several {key}s: {listing}. The first is read. {_how(key)}")
            names = names[:1]
        elif len(names) > 1:
            # Their names stay out of the public record: a provider's may be an address with a key in it.
            self.options.append(f"several={key}")
        if key in _MEASURING:
            self.options += [f"{_of_task(task, key)}={option}" for option in names if option]
        if len(names) > 1:
            self.undecided.append(_several(name, listing))
            return ""
        return "".join(names)


def _as_before(key: str, names: list[str], before: list[str], subject: str) -> list[str]:
    """Just the option that the holdout's first log had, if it had only one and this log has it too."""
    if len(before) == 1 and before[0] in names:
        return before
    if before and len(names) == 1 and names[0] not in ("", *before):
        warn(
            f"{subject} is read by its only {key}, {quoted(names[0])}, but the log that made the holdout had "
            f"{_listing(before, {})}. The scores may not be comparable."
        )
    return names


def _of_task(task: str, key: str) -> str:
    return f"{task}/{key}" if task else key


def _several(name: str, listing: str) -> str:
    task, _, key = name.rpartition("/")
    return (
        f"{f'The task {quoted(task)}' if task else 'The log'} holds several {key}s: {listing}. {_how(name)}"
    )


def _how(name: str) -> str:
    task, _, key = name.rpartition("/")
    if not task:
        return f"Add --choose {key}=ONE."
    return f"Add --choose {quoted(f'{name}=ONE', 200)}, or {key}=ONE for every task that has it."


def _chosen_twice(key: str, first: str, second: str) -> InputError:
    return InputError(
        f"The {key} was chosen twice, as {quoted(first)} and {quoted(second)}. Give it once, or once for each "
        f"task as TASK/{key}=VALUE. A choice made when the holdout was created stands."
    )


def _first(questions: Iterable[str], most: int = 8) -> list[str]:
    distinct = list(dict.fromkeys(questions))
    return distinct[:most] + ([f"And {len(distinct) - most:,} more."] if len(distinct) > most else [])


def _listing(names: Sequence[str], notes: Mapping[str, str]) -> str:
    shown = [quoted(name) + (f" ({notes[name]})" if name in notes else "") for name in names[:_MOST_LISTED]]
    more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
    return (", ".join(shown) or "none") + more


def with_choices(layout: Layout, choose: Sequence[str], *, binding: bool = False) -> Layout:
    """The layout to read one call's logs by. Choices that are `binding` are the host's, and are stored."""
    return replace(layout, log_choice=(*layout.log_choice, *choose)) if choose else layout
