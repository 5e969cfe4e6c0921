"""Reads the `samples_<task>_<time>.jsonl` that lm-evaluation-harness writes under `--log_samples`."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import PurePath

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs.choice import LM_EVAL, listing
from peekless._tables.logs.fields import Record, dig, entries, is_number, item_id, take
from peekless._tables.logs.fingerprints import Question, digest, of_record
from peekless._tables.logs.lm_eval_results import Results
from peekless._tables.logs.part import Measure, Part, differs, grade, mean_of

_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT")
# Releases that write no `metrics` list put the metrics beside these fields.
_NOT_METRICS = {
    *("doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"),
    *("doc_hash", "prompt_hash", "target_hash"),
}
# Worked examples come first in a prompt, and the question last.
_PROMPT_END = 2000
# RULER names a metric after each context length. This one is each document's score at its own.
_OWN_LENGTH = "own_length"
# What stands in the log for a picture or a sound is not what was hashed.
_MEDIA = re.compile(r'"[0-9a-f]{64}"| at 0x')


def wrote(line: Record) -> bool:
    """Whether this is a line of samples, and not a table's row that has a column `doc_id`."""
    marks = line.keys() & {"resps", "arguments", "doc_hash", "prompt_hash", "target_hash", "filter"}
    has_list = isinstance(line.get("metrics"), list)
    return "doc_id" in line and ("filtered_resps" in line or len(marks) + has_list > 1)


class _Asked:
    """A line's document, with the contexts and continuations that the model got, and the hash of what was run."""

    def __init__(self, line: Record) -> None:
        self.doc, self.hash = entries(line, "doc"), take(line, "doc_hash", str, "")
        requests = [
            [it for it in _each(one)[:2] if isinstance(it, str)] for one in _each(line.get("arguments"))
        ]
        self.contexts = list({texts[0]: None for texts in requests if texts})
        self.endings = {texts[1] for texts in requests if len(texts) > 1}
        # A text that is only scored for its likelihood has an empty context, and the model was shown nothing.
        self.shown = "\n".join([*self.contexts, ""]) if requests else ""

    def question(self) -> Question:
        # Several continuations are the choices. A lone one is the answer.
        parts = [
            *(text[-_PROMPT_END:] for text in self.contexts),
            *(self.endings if len(self.endings) > 1 else ()),
        ]
        return of_record(self.doc, self.shown, digest("\n".join(parts)), self.hash)

    def texts(self) -> set[str]:
        return {str(value).strip() for value in self.doc.values() if isinstance(value, str | int)} - {""}

    def ran_another(self, own: list[str]) -> bool:
        """A task that edits its documents changes their hashes too, but the model still sees their `own` texts."""
        prompt = "\n".join([self.shown, *self.endings])
        if not (own and prompt.strip()) or any(text in prompt for text in own):
            return False
        text = json.dumps(self.doc, indent=2, ensure_ascii=False)
        hashed = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        return len(self.hash) == len(hashed) and self.hash != hashed and not _MEDIA.search(text)


class Samples(Part):
    """Each line is one document under one filter."""

    TOOL = LM_EVAL

    def __init__(self, lines: Iterable[Record], name: str, chosen_task: str, results: Results) -> None:
        self.task = named[1] if (named := _FILE_NAME.match(PurePath(name).name)) else chosen_task
        if chosen_task not in ("", self.task):
            raise InputError(f"The log has no task {quoted(chosen_task)}. It has {quoted(self.task)}.")
        self._results, self.model = results, results.model
        # The tool gives each model a folder.
        self.setup = {"": results.setup or PurePath(name).parent.name}
        self.ids = self._asked = dict[str, _Asked]()
        self.variants = self._rows = defaultdict[str, list[tuple[str, Record]]](list)
        for line in lines:
            item, asked = item_id(dig(line, "doc_id"), "Each doc_id"), _Asked(line)
            self._rows[take(line, "filter", str, "")].append((item, _metrics(line)))
            first = self._asked.setdefault(item, asked)
            if first.hash != asked.hash and first.question().fingerprint() != asked.question().fingerprint():
                raise InputError(
                    f"Item {quoted(item)} has two different questions, so this file mixes tasks or data sets. "
                    "Keep each task's samples in its own file, together in one folder."
                )
        if len(dict(unnamed := self._rows.get("", []))) < len(unnamed):
            raise InputError(
                "A doc_id is on several lines that name no filter, so filters cannot be told from repeats. "
                f"Run a newer {LM_EVAL}, which names them."
            )
        self._names = {key: {name for _, row in rows for name in row} for key, rows in self._rows.items()}
        every = [row for rows in self._rows.values() for _, row in rows]
        # A lone log-likelihood is as little a score as the pairs that f1 and word_perplexity log.
        self._pairs = {
            it for row in every for it in row if it == "perplexity" or isinstance(row[it], list | dict)
        }
        self._lengths = {name for row in every if _OWN_LENGTH in row for name in row} - {_OWN_LENGTH}
        self.spare_metrics = self._pairs | self._lengths

    def metrics(self, variant: str) -> Collection[str]:
        """`bypass` marks a run that graded nothing."""
        names = set(self._names.get(variant) or chain(*self._names.values())) - {"bypass"}
        return names.difference(self.spare_metrics) or names

    def items(self, metric: str) -> Collection[str]:
        if metric not in self._lengths:
            return self.ids
        return {item: None for rows in self._rows.values() for item, row in rows if metric in row}

    def fields(self) -> Mapping[str, Record]:
        return {item: {"doc": it.doc, **it.doc} for item, it in self._asked.items()}

    def questions(self) -> Mapping[str, Question]:
        return {item: it.question() for item, it in self._asked.items()}

    def check(self) -> None:
        texts = {it: it.texts() for it in self._asked.values()}
        uses = Counter(chain(*texts.values()))
        if any(it.ran_another([text for text in each if uses[text] == 1]) for it, each in texts.items()):
            raise InputError(
                "The model was shown other documents than those that this log's ids name. --cache_requests "
                "does that, since it ignores --samples. Run the evaluation again without it."
            )

    def measure(self, metric: str, variant: str) -> Measure:
        if metric in self._pairs:
            usable = set(self.metrics(variant)) - self._pairs
            raise InputError(
                f"{quoted(metric)} is logged as pairs or other parts of a figure for the whole task, not as a "
                "score for each item. "
                + (f"Choose from {listing(usable)}." if usable else "Add a metric such as acc to the task.")
            )
        rows = [it for it in self._rows.get(variant, ()) if metric in it[1] or metric not in self._lengths]
        grades = [grade(row.get(metric), metric) for _, row in rows]
        stated = self._results.stated(self.task, f"{metric},{variant or 'none'}")
        size, contradicted = dig(self._results.record, "n-samples", self.task, "effective"), ""
        if differs(stated, mean_of(grades)):
            contradicted = f"{quoted(metric)} for {quoted(self.task)}"
        # Under --samples, older releases count every document of the task.
        elif is_number(size) and (size < len(self.ids) or (size > len(self.ids) and stated is None)):
            contradicted = f"count of the items of {quoted(self.task)}"
        direction = self._results.higher_is_better(self.task, metric)
        return Measure([item for item, _ in rows], grades, contradicted, direction)

    def equal_tasks(self, metric: str, variant: str, sizes: Mapping[str, int]) -> Sequence[str]:
        return self._results.equal_tasks(self.task, f"{metric},{variant or 'none'}", sizes)


def _metrics(line: Record) -> Record:
    names = take(line, "metrics", list, [] if "metrics" in line else list(line.keys() - _NOT_METRICS))
    if not all(isinstance(name, str) and name in line for name in names):
        raise InputError("A line lists a metric that it has no value for. Use the file as the tool wrote it.")
    length = str(dig(line, "doc", "max_length"))
    if length in names and all(name == length or line[name] == -1 for name in names):
        return dict.fromkeys((length, _OWN_LENGTH), line[length])
    return {name: line[name] for name in names}


def _each(node: object) -> list[object]:
    """Newer releases log as objects what older ones logged as lists."""
    return list(node.values()) if isinstance(node, dict) else node if isinstance(node, list) else []
