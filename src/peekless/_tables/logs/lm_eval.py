"""Reads the `samples_<task>_<time>.jsonl` that lm-evaluation-harness writes under `--log_samples`."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs import lm_eval_results
from peekless._tables.logs.choice import LM_EVAL, listing
from peekless._tables.logs.fields import Record, dig, entries, is_number, item_id, take
from peekless._tables.logs.fingerprints import Question, digest, of_record
from peekless._tables.logs.part import Part, Runs, differs, grade, mean_of_runs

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


class Samples(Part):
    """Each line is one document under one filter. `results` is the run's results file, or is empty."""

    TOOL = LM_EVAL

    def __init__(self, lines: Iterable[Record], name: str, chosen_task: str, results: Record) -> None:
        named = _FILE_NAME.match(PurePath(name).name)
        super().__init__({}, named[1] if named else chosen_task, lm_eval_results.model(results))
        if chosen_task not in ("", self.task):
            raise InputError(f"The log has no task {quoted(chosen_task)}. It has {quoted(self.task)}.")
        # The tool gives each model a folder.
        self.setup = {"": lm_eval_results.setup(results) if results else PurePath(name).parent.name}
        self._results, self._rows = results, defaultdict[str, list[tuple[str, Record]]](list)
        # Each document that was asked for, those of its texts that the model saw, and the hash of the one it ran.
        self._asked: list[tuple[Record, set[str], str]] = []
        for line in lines:
            self._add(line)
        if len(dict(unnamed := self._rows.get("", []))) < len(unnamed):
            raise InputError(
                "A doc_id is on several lines that name no filter, so filters cannot be told from repeats. "
                f"Run a newer {LM_EVAL}, which names them."
            )
        self.variants = list(self._rows)
        every = [values for rows in self._rows.values() for _, values in rows]
        # A lone log-likelihood is as little a score as the pairs that f1 and word_perplexity log.
        self._pairs = {
            name
            for row in every
            for name in row
            if name == "perplexity" or isinstance(row[name], list | dict)
        }
        self._lengths = {name for row in every if _OWN_LENGTH in row for name in row} - {_OWN_LENGTH}
        self.spare_metrics = self._pairs | self._lengths

    def _add(self, line: Record) -> None:
        item, doc = item_id(dig(line, "doc_id"), "Each doc_id"), entries(line, "doc")
        self._rows[take(line, "filter", str, "")].append((item, _metrics(line)))
        if item not in self.questions:
            requests = _requests(line)
            self.questions[item], self.fields[item] = _question(line, requests), {"doc": doc, **doc}
            if (prompt := "\n".join(text for parts in requests for text in parts)).strip():
                self._asked.append(
                    (doc, {it for it in _texts(doc) if it in prompt}, str(line.get("doc_hash")))
                )
        elif self.questions[item].doc_hash != line.get("doc_hash", "") and (
            _question(line, _requests(line)).fingerprint() != self.questions[item].fingerprint()
        ):
            raise InputError(
                f"Item {quoted(item)} has two different questions, so this file mixes tasks or data sets. "
                "Keep each task's samples in its own file, together in one folder."
            )

    def metrics(self, variant: str) -> Collection[str]:
        """`bypass` marks a run that graded nothing."""
        rows = self._rows.get(variant) or [row for rows in self._rows.values() for row in rows]
        names = {name for _, values in rows for name in values} - {"bypass"}
        return names - set(self.spare_metrics) or names

    def items(self, metric: str) -> Collection[str]:
        if metric not in self._lengths:
            return self.fields
        return dict.fromkeys(
            item for rows in self._rows.values() for item, values in rows if metric in values
        )

    def check(self) -> None:
        """A task that edits its documents changes their hashes too, but the model still sees their own texts."""
        uses = Counter(text for doc, *_ in self._asked for text in _texts(doc))
        for doc, shown, ran in self._asked:
            own = {text for text in _texts(doc) if uses[text] == 1}
            if own and not own & shown and _is_another(doc, ran):
                raise InputError(
                    "The model was shown other documents than those that this log's ids name. --cache_requests "
                    "does that, since it ignores --samples. Run the evaluation again without it."
                )

    def runs(self, metric: str, variant: str) -> Runs:
        if metric in self._pairs:
            usable = set(self.metrics(variant)) - self._pairs
            raise InputError(
                f"{quoted(metric)} is logged as pairs or other parts of a figure for the whole task, not as a "
                "score for each item. "
                + (f"Choose from {listing(usable)}." if usable else "Add a metric such as acc to the task.")
            )
        runs: Runs = {item: [] for item in self.items(metric)}
        for item, values in self._rows.get(variant, ()):
            if item in runs:
                runs[item].append(grade(values.get(metric), metric))
        return {item: repeats for item, repeats in runs.items() if repeats}

    def contradicted(self, runs: Runs, metric: str, variant: str) -> str:
        stated = dig(self._results, "results", self.task, f"{metric},{variant or 'none'}")
        if differs(stated, mean_of_runs(runs)):
            return f"{quoted(metric)} for {quoted(self.task)}"
        size = dig(self._results, "n-samples", self.task, "effective")
        # Under --samples, older releases count every document of the task.
        is_wrong = is_number(size) and (
            size < len(self.fields) or (size > len(self.fields) and stated is None)
        )
        return f"count of the items of {quoted(self.task)}" if is_wrong else ""

    def is_lower_better(self, metric: str) -> bool:
        return lm_eval_results.is_lower_better(self._results, self.task, metric)

    def equal_tasks(self, metric: str, variant: str, sizes: Mapping[str, int]) -> Sequence[str]:
        return lm_eval_results.equal_tasks(self._results, self.task, f"{metric},{variant or 'none'}", sizes)


def _metrics(line: Record) -> Record:
    names = take(line, "metrics", list, [key for key in line if key not in _NOT_METRICS])
    if not all(isinstance(name, str) and name in line for name in names):
        raise InputError("A line lists a metric that it has no value for. Use the file as the tool wrote it.")
    length = str(dig(line, "doc", "max_length"))
    if length in names and all(name == length or line[name] == -1 for name in names):
        return dict.fromkeys((length, _OWN_LENGTH), line[length])
    return {name: line[name] for name in names}


def _requests(line: Record) -> list[list[str]]:
    """The context and any continuation of each request. Newer releases log as objects what were lists."""

    def values(node: object) -> list[object]:
        return list(node.values()) if isinstance(node, dict) else node if isinstance(node, list) else []

    return [[it for it in values(each)[:2] if isinstance(it, str)] for each in values(line.get("arguments"))]


def _question(line: Record, requests: list[list[str]]) -> Question:
    contexts = dict.fromkeys(text for parts in requests for text in parts[:1])
    # Several continuations are the choices. A lone one is the answer.
    endings = {text for parts in requests for text in parts[1:]}
    parts = [*(text[-_PROMPT_END:] for text in contexts), *(endings if len(endings) > 1 else ())]
    # A text that is only scored for its likelihood has an empty context, and the model was shown nothing.
    shown = "\n".join([*contexts, ""]) if requests else ""
    return of_record(entries(line, "doc"), shown, digest("\n".join(parts)), take(line, "doc_hash", str, ""))


def _is_another(doc: Record, doc_hash: str) -> bool:
    text = json.dumps(doc, indent=2, ensure_ascii=False)
    own = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return len(doc_hash) == len(own) and doc_hash != own and not _MEDIA.search(text)


def _texts(doc: Record) -> set[str]:
    return {str(value).strip() for value in doc.values() if isinstance(value, str | int)} - {""}
