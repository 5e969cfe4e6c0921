"""Checks that a log's ids name the same questions as in the log that made the holdout.

The check is free, so it must not depend on an answer. A fingerprint is therefore taken from what the model
was shown and from the item's own id or picture, and never from the target or the order of the choices.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from peekless._errors import InputError
from peekless._shared.text import counted
from peekless._tables.logs.choice import mend
from peekless._tables.notices import warn

# A stored fingerprint is `q1:FIELDS:THEIR DIGEST:TASK'S DIGEST:PROMPT'S DIGEST`, or else a bare `doc_hash`.
_STORED = re.compile(r"q1:([\w ,]*):(\w*):(\w*):(\w*)")
_QUESTION_FIELD = re.compile(
    r"(?i)(q|question|query|problem|prompt|inputs?|instruction|text|goal|ctx|context|passage|article|story"
    r"|premise|hypothesis|sentence|stem)([_ ]?(\d|text|stem|statement))?"
)
_ID_FIELD = re.compile(r"(?i)id|idx|uid|qid|pid|(question|problem|task|sample|image)_id")
_PICTURE_FIELD = re.compile(r"(?i)(image|img|picture)(_?\d)?")
_PICTURE_HASH = re.compile(r"[0-9a-f]{64}")
_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+>")
# The end of a line, or the label of a choice, such as `B.` or `(b)`.
_BREAK = re.compile(r"\s(?:\(?[A-Ja-j][.):]\s|(?<=\n)(?:\(?\d[.)]\s)?)")
_CHANCE_REPEATS = 0.05


@dataclass(frozen=True, repr=False)
class Question:
    """What a log tells of one item, apart from its answer. `prompt` and `task` are digests."""

    prompt: str = ""
    task: str = ""
    # The data set's own fields that may identify the item, and those of them that a fingerprint may use.
    fields: Mapping[str, str] = field(default_factory=dict)
    usable: tuple[str, ...] = ()
    # lm-evaluation-harness's hash of the whole record, or empty if it would change from run to run.
    doc_hash: str = ""
    is_stripped: bool = False

    def fingerprint(self) -> str:
        """What a holdout stores. Only a log that was stripped of its questions leaves just `doc_hash`."""
        if not (self.usable or self.prompt):
            return self.doc_hash if self.is_stripped else ""
        return f"q1:{','.join(self.usable)}:{self.digest_of(self.usable)}:{self.task}:{self.prompt}"

    def digest_of(self, names: Iterable[str]) -> str:
        return digest(" | ".join(digest(self.fields.get(name, "")) for name in names))


def digest(text: str) -> str:
    """A hash that ignores spacing, memory addresses, and the order of lines and of lettered choices."""
    parts = sorted(
        [" ".join(words) for part in _BREAK.split(_ADDRESS.sub("", text)) if (words := part.split())]
    )
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16] if parts else ""


def question_fields(record: Mapping[str, object], prompt: str) -> dict[str, str]:
    """The fields that are named like a question, and that the prompt shows if the log has the prompt."""
    return {
        name: value
        for name, value in record.items()
        if isinstance(value, str)
        and _QUESTION_FIELD.fullmatch(name)
        and (not prompt or value.strip() in prompt)
    }


def of_record(record: Mapping[str, object], shown: str, prompt: str, doc_hash: str) -> Question:
    """The question in a data set's record. `shown` is all that the model saw, and `prompt` a digest."""
    names = {
        name: str(value)
        for name, value in record.items()
        if (_ID_FIELD.fullmatch(name) and isinstance(value, str | int))
        or (_PICTURE_FIELD.fullmatch(name) and _PICTURE_HASH.fullmatch(str(value)))
    }
    # A later prompt may show other fields, so all are kept to be compared.
    asking = question_fields(record, "")
    usable = tuple(sorted(names | question_fields(asking, shown)))
    doc_hash = "" if _ADDRESS.search(str(record)) else doc_hash
    return Question(prompt, "", names | asking, usable, doc_hash, is_stripped=not shown)


def check_unchanged(
    questions: Mapping[str, Question], stored: Mapping[str, str], *, any_wording: bool
) -> None:
    """Refuse a log whose ids name other questions, or may: new wording hides a new data set."""
    parsed = {item: found.groups() for item, mark in stored.items() if (found := _STORED.fullmatch(mark))}
    prompts = {prompt for *_, prompt in parsed.values()}
    is_unsure = False
    for item, question in questions.items():
        if item not in parsed:
            if question.doc_hash and stored.get(item, question.doc_hash) != question.doc_hash:
                raise _changed("doc_hash values")
            continue
        names, fields, task, prompt = parsed[item]
        if fields and question.fields and question.digest_of(names.split(",")) != fields:
            raise _changed("questions")
        if prompt and question.prompt and question.prompt != prompt:
            if question.prompt in prompts:
                raise InputError(
                    "The data set has changed: some of this log's ids name each other's questions. Give each "
                    "item an id that does not depend on its place, or evaluate the items in the same order."
                )
            if task != question.task:
                raise InputError(
                    "This log is of another task: both its task's name and its questions differ from those of "
                    "the log that made the holdout. Give a log of the same task."
                )
            is_unsure |= not (fields and question.fields)
    if is_unsure and not any_wording:
        raise InputError(
            "This log's questions are not worded as in the log that made the holdout, so its ids may name other "
            f"items. If only the prompt has changed, and not the data set or its order, add {mend('wording')}."
        )


def check_fresh(new: Mapping[str, str], stored: Mapping[str, str]) -> None:
    """Refuse new items that ask what the holdout's items ask. Warn of a few, which independent draws also give."""
    # What several old items share, such as the words above a picture, identifies none.
    held = Counter(sign for mark in stored.values() for sign in _signs(mark)) if new else Counter()
    again = sum(any(held[sign] == 1 for sign in _signs(mark)) for mark in new.values())
    found = f"Of the new items, {counted(again, 'asks a question', 'ask questions')} that the holdout has."
    if again > _CHANCE_REPEATS * len(new):
        raise InputError(
            f"{found} Counting a question twice makes the intervals too narrow. Give only new items. If these "
            "are new, give a plain list of their ids."
        )
    if again:
        warn(found)


def _signs(mark: str) -> set[str]:
    """The parts of a fingerprint that would each show a question again, in any task and under any id."""
    if not (found := _STORED.fullmatch(mark)):
        return {mark}
    names, fields, _, prompt = found.groups()
    has_question = any(map(_QUESTION_FIELD.fullmatch, names.split(",")))
    return {prompt, fields if has_question else ""} - {""}


def _changed(what: str) -> InputError:
    return InputError(
        f"The data set has changed: this log's {what} differ from those of the log that made the holdout. "
        "Evaluate on the same revision of the data set, in the same order."
    )
