"""Reads what `promptfoo eval --output` writes, as JSON or JSON Lines."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from peekless._errors import InputError
from peekless._shared.text import quoted
from peekless._tables.logs.choice import PROMPTFOO, listing, mend
from peekless._tables.logs.fields import Record, dig, entries, is_number, item_id, listed, take
from peekless._tables.logs.fingerprints import Question, digest, question_fields
from peekless._tables.logs.part import USAGE, Measure, Part, differs, grade, mean_of
from peekless._tables.logs.schema import LogSchema

_ERROR = 2  # A `failureReason` of 1 is a failed assertion, which is a grade like any other.
_OVERALL = ("score", "success")
# promptfoo adds these variables itself, and they change from run to run.
_RUN_TIME_VARIABLES = {"_conversation", "sessionId", "__evalId", "__evalStepId", "__repeatIndex"}


def wrote(result: object) -> bool:
    """Whether this is one of promptfoo's results."""
    marks = {"promptIdx", "testIdx", "testCase", "gradingResult", "namedScores", "failureReason"}
    return isinstance(result, dict) and "success" in result and bool(result.keys() & marks)


class Results(Part):
    """Each result is one run of one test, under one prompt and provider. `log` is the JSON around them."""

    TOOL = PROMPTFOO
    spare_metrics = (*_OVERALL, *USAGE)

    def __init__(self, results: list[Record], log: Record, logs: LogSchema, *, is_first: bool) -> None:
        self.shared = _shared(results, log) if is_first else logs.shared
        self._columns, self._summary = _columns(results, logs), log.get("results")
        self._column = next(iter(self._columns.values()), [])
        self.is_open, self._is_whole = len(self._columns) > 1, len(results) == len(self._column)
        self._variable = logs.chosen("id")
        self._items = [_item_of(it, self._variable, self.shared) for it in self._column]
        self.ids = self._tests = dict(zip(self._items, self._column, strict=True))
        self.setup = {"": [_describe(result) for result in self._column[:1]]}
        self._named = {name for result in self._column for name in take(result, "namedScores", dict, {})}
        # Other prompts and providers may have been given other tests.
        for result in () if self._is_whole else results:
            self._tests.setdefault(_item_of(result, self._variable, self.shared), result)

    def fields(self) -> Mapping[str, Record]:
        return {item: _fields(result) for item, result in self._tests.items()}

    def questions(self) -> Mapping[str, Question]:
        """An id that is a digest of the variables is its own fingerprint."""
        return {item: _question(self._tests[item]) for item in self._items if self._variable}

    def metrics(self, variant: str) -> Collection[str]:
        if all(map(_errored, self._column)):
            return ()
        return {*_OVERALL, *self._named} if self._named else ["score"]

    def check(self) -> None:
        if self.is_open:
            providers = {_provider(column[0]) for column in self._columns.values()}
            if len(providers) == len(self._columns):
                raise InputError(
                    f"The log holds several providers: {listing(providers)}. Add {mend('provider')}."
                )
            shown = [f"{quoted(at)} ({_describe(it[0])})" for at, it in islice(self._columns.items(), 30)]
            raise InputError(f"The log holds several prompts: {', '.join(shown)}. Add {mend('prompt')}.")
        if any(dig(it, "gradingResult", "reason") == "No assertions" for it in self._column):
            raise InputError(
                "A test in this log has no assertions, so promptfoo passed it and nothing was graded. Check that "
                "`assert` is not indented under `vars`."
            )

    def measure(self, metric: str, variant: str) -> Measure:
        counts = [dig(self._summary, "stats", name) for name in ("successes", "failures", "errors")]
        if not self._is_whole:
            prompt = dict(enumerate(listed(self._summary, "prompts"))).get(int(next(iter(self._columns))))
            counts = [dig(prompt, "metrics", f"test{name}Count") for name in ("Pass", "Fail", "Error")]
        total, passed = sum(filter(is_number, counts)), [it.get("success") is True for it in self._column]
        is_wrong = is_number(counts[0]) and total and differs(counts[0] / total, mean_of(passed))
        grades = [grade(self._value(result, metric), metric) for result in self._column]
        return Measure(self._items, grades, "pass rate" if is_wrong else "", USAGE.get(metric))

    def _value(self, result: Record, metric: str) -> object:
        if _errored(result) or _grader_failed(result, metric):
            return None
        if metric in USAGE and metric not in self._named:
            return _usage(result, metric)
        return result.get(metric) if metric in _OVERALL else _named_score(result, metric)


def _columns(results: list[Record], logs: LogSchema) -> dict[str, list[Record]]:
    """The results of each chosen pair of a prompt and a provider. `promptIdx` numbers those pairs."""
    for key, name_of in (("provider", _provider), ("prompt", _prompt)):
        if (wanted := logs.chosen(key)) and wanted not in (names := set(map(name_of, results))):
            raise InputError(f"The log has no {key} {quoted(wanted)}. It has {listing(names)}.")
        results = [result for result in results if not wanted or wanted == name_of(result)]
    columns: dict[str, list[Record]] = defaultdict(list)
    for result in results:
        columns[_prompt(result)].append(result)
    return columns


def _shared(results: list[Record], log: Record) -> tuple[str, ...]:
    """The variables of `defaultTest` that no test overrides. They are part of the prompt, and may be edited."""
    defaults = entries(log, "config", "defaultTest", "vars")
    every = list(map(_variables, results)) if defaults else []
    names = [
        name for name in defaults if all(variables.get(name) == every[0].get(name) for variables in every)
    ]
    return tuple(names) if all(variables.keys() - names for variables in every) else ()


def _item_of(result: Record, variable: str, shared: Collection[str]) -> str:
    """A test is known by its variables, since each repeat of it gets a new `testIdx`."""
    variables = _variables(result)
    if variable:
        return item_id(variables.get(variable), f"In every test, the variable {quoted(variable)}")
    own = {
        name: value
        for name, value in variables.items()
        if name not in _RUN_TIME_VARIABLES and name not in shared
    }
    if not own:
        raise InputError(
            "A test in this log has no vars, so it cannot be told from other tests. Give each test a "
            "variable such as id, and do not set PROMPTFOO_STRIP_TEST_VARS."
        )
    # Ids appear in messages, and the variables may hold the expected answer.
    return "vars-" + hashlib.sha256(json.dumps(own, sort_keys=True).encode()).hexdigest()[:16]


def _fields(result: Record) -> Record:
    metadata, variables = entries(result, "testCase", "metadata"), _variables(result)
    return {"metadata": metadata, "vars": variables, **metadata, **variables}


def _usage(result: Record, name: str) -> object:
    if name == "seconds":
        return result["latencyMs"] / 1000 if is_number(result.get("latencyMs")) else None
    return result.get("cost") if name == "cost" else dig(result, "response", "tokenUsage", "total")


def _prompt(result: Record) -> str:
    return str(take(result, "promptIdx", int, 0))


def _question(result: Record) -> Question:
    raw = dig(result, "prompt", "raw")
    shown = question_fields(_variables(result), raw if isinstance(raw, str) else "")
    return Question(digest(" | ".join(digest(shown[name]) for name in sorted(shown))))


def _variables(result: Record) -> Record:
    return take(take(result, "testCase", dict, {}), "vars", dict, {}) or take(result, "vars", dict, {})


def _provider(result: Record) -> str:
    provider = take(result, "provider", dict, {})
    return take(provider, "label", str, "") or take(provider, "id", str, "")


def _describe(result: Record) -> str:
    # The label is the template. `raw` has the test's variables filled in, so it is never shown.
    label = take(take(result, "prompt", dict, {}), "label", str, "")
    return f"{quoted(label, 40)} on {quoted(_provider(result))}"


def _errored(result: Record) -> bool:
    # Logs from before `failureReason` show an error as a message with no grading.
    ungraded = result.get("error") and not result.get("gradingResult") and not result.get("failureReason")
    return take(result, "failureReason", int, 0) == _ERROR or bool(ungraded)


def _named_score(result: Record, metric: str) -> object:
    """Versions that write no `namedScoreWeights` log the sum over a test's assertions, and later ones the mean."""
    value, grading = take(result, "namedScores", dict, {}).get(metric), result.get("gradingResult")
    if not is_number(value) or dig(grading, "namedScoreWeights"):
        return value
    terms = list(filter(is_number, _terms(grading, listed(result.get("testCase"), "assert"), metric)))
    return value / len(terms) if terms and math.isclose(value, sum(terms)) else value


def _terms(grading: object, assertions: list[object], metric: str) -> Iterator[object]:
    """The scores that go into a named score. The result of an `assert-set` does not say which set it is of."""
    sets = (assertion for assertion in assertions if dig(assertion, "type") == "assert-set")
    parts = iter(listed(grading, "componentResults"))
    for part in parts:
        # A part's own parts are listed again after it.
        list(islice(parts, len(listed(part, "componentResults"))))
        assertion = dig(part, "assertion")
        if dig(assertion or next(sets, None), "metric") == metric:
            yield dig(part, "score")
        elif assertion:
            yield dig(part, "namedScores", metric)
        else:
            yield from _terms(part, [], metric)


def _grader_failed(result: Record, metric: str) -> bool:
    """promptfoo logs a grader that could not be reached as a failed assertion, with a flag."""
    if metric in _OVERALL and result.get("success") is True:
        return False
    parts = [result, result.get("gradingResult")]
    for part in parts:
        if dig(part, "metadata", "graderError") is True and _counts_for(part, metric):
            return True
        parts.extend(listed(part, "componentResults"))
    return False


def _counts_for(part: object, metric: str) -> bool:
    return metric in _OVERALL or dig(part, "assertion") is None or dig(part, "assertion", "metric") == metric
