"""A later log's ids must name the first log's questions, and finding that out must tell nothing of an answer."""

import hashlib
import json
import warnings

import pytest

from peekless._errors import InputError
from peekless._tables.formats.files import Upload
from peekless._tables.ids import Ids
from peekless._tables.layout import UNNAMED_SCORE, ItemScore, Layout
from peekless._tables.logs.choice import with_choices
from peekless._tables.solution import read_items
from peekless._tables.submission import read_predictions
from tests.tables.logs.log_samples import as_text, inspect_log, inspect_sample, lm_eval_line, promptfoo_result


@pytest.fixture
def outcome(save):
    def of(first, later, *choose):
        """What a holdout that was made from `first`, and stored, says to `later`."""
        layout = with_choices(Layout("score", scores=(ItemScore(UNNAMED_SCORE),)), choose)
        stored = (
            first if isinstance(first, bytes) else read_items(save("a.json", first), layout).ids.to_bytes()
        )
        source = later if isinstance(later, Upload) else save("b.json", later)
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                read_predictions(source, Ids.from_bytes(stored), layout)
            except InputError as error:
                return f"refused: {error}"
        return f"warned: {caught[0].message}" if caught else "scored"

    return of


def lm_eval(docs, prompt="Q: {question}\nA:", endings=lambda doc: [doc["answer"]]):
    lines = []
    for number, doc in enumerate(docs):
        requests = [{"arg_0": prompt.format(**doc), "arg_1": ending} for ending in endings(doc)]
        line = lm_eval_line(number, doc_hash=hashlib.sha256(json.dumps(doc).encode()).hexdigest(), acc=1)
        arguments = {f"gen_args_{at}": request for at, request in enumerate(requests)}
        lines.append(line | {"doc": doc, "target": doc["answer"], "arguments": arguments})
    return lines


def inspect(questions, task="quiz", target="A", choices=("x", "y")):
    extra = {"target": target, "choices": list(choices)}
    log = inspect_log(
        [inspect_sample(at, "C") | {"input": text} | extra for at, text in enumerate(questions, 1)]
    )
    log["eval"]["task"] = task
    return log


DOCS = [{"question": "What is 1 - 2?", "answer": "-1"}, {"question": "What is 2 - 1?", "answer": "1"}]


class TestLmEval:
    def test_a_memory_address_is_no_change(self, outcome):
        def run(address, docs=DOCS):
            return lm_eval([doc | {"image": f"<PIL.Image.Image size=9x9 at {address}>"} for doc in docs])

        assert outcome(run("0x7F01"), run("0x7FA8")) == "scored"
        assert "data set has changed" in outcome(run("0x7F01"), run("0x7FA8", DOCS[::-1]))

    @pytest.mark.parametrize("name", ["image", "question_id"])
    def test_items_with_one_wording_are_told_apart_by_picture_or_id(self, outcome, name):
        docs = [{"question": "What is this?", name: digit * 64, "answer": "cat"} for digit in "01"]
        assert "data set has changed" in outcome(lm_eval(docs), lm_eval(docs[::-1]))

    @pytest.mark.parametrize("form", ["\nA. {}\nB. {}", " (a) {} (b) {}", "\n1) {}\n2) {}", ""])
    @pytest.mark.parametrize("name", ["question", "oddly_named"])
    def test_shuffled_choices_are_no_change_and_permuted_ids_are(self, outcome, form, name):
        def run(choices, docs=DOCS):
            shown = [{name: doc["question"] + form.format(*choices), "choices": choices} for doc in docs]
            docs = [doc | {"answer": "AB"[choices.index("one")]} for doc in shown]
            return lm_eval(docs, f"{{{name}}}\nAnswer:", lambda doc: doc["choices"])

        assert outcome(run(["one", "two"]), run(["two", "one"])) == "scored"
        assert "data set has changed" in outcome(run(["one", "two"]), run(["two", "one"], DOCS[::-1]))

    def test_a_new_prompt_is_no_change_and_hides_none(self, outcome):
        assert outcome(lm_eval(DOCS), lm_eval(DOCS, "Think. {question}")) == "scored"
        assert "data set has changed" in outcome(lm_eval(DOCS), lm_eval(DOCS[::-1], "Think. {question}"))

    @pytest.mark.parametrize(
        ("doc", "prompt"),
        [
            (lambda n, guess: {"question": f"Is {n} odd?", "answer": guess}, "{question} yes or no"),
            (lambda n, guess: {"n": n, "answer": guess, "label_id": guess}, "Is {n} odd? yes or no"),
            (lambda n, guess: {"n": n, "text": f"{n} is odd: {guess}", "answer": guess}, "{n} is odd:"),
            (lambda n, guess: {"text": guess, "answer": guess}, ""),
        ],
    )
    @pytest.mark.parametrize("order", [(0, 1), (1, 0)])
    def test_a_right_and_a_wrong_guess_fare_alike(self, outcome, doc, prompt, order):
        first = lm_eval([doc(0, "no"), doc(1, "yes")], prompt)
        guesses = [("no", "yes"), ("yes", "yes"), ("yes", "no"), ("no", "no")]
        assert (
            len({outcome(first, lm_eval([doc(n, guess[n]) for n in order], prompt)) for guess in guesses})
            == 1
        )

    def test_a_vault_that_stored_doc_hashes_still_checks_them_but_not_in_an_upload(self, outcome):
        marks = [[str(line["doc_id"]), line["doc_hash"]] for line in lm_eval(DOCS)]
        stored, swapped = b"ids/1 fingerprinted\n" + json.dumps(marks).encode(), lm_eval(DOCS[::-1])
        assert outcome(stored, lm_eval(DOCS)) == "scored"
        assert "data set has changed" in outcome(stored, swapped)
        assert outcome(stored, Upload("b.jsonl", as_text(swapped).encode())) == "scored"

    def test_the_stored_form_never_changes(self, outcome):
        stored = b'ids/1 fingerprinted\n[["0", "q1:question:8c73ff3505f6c347::910f04d9c11a4d8d"]]'
        assert outcome(stored, lm_eval(DOCS[:1])) == "scored"
        assert "data set has changed" in outcome(stored, lm_eval(DOCS[1:]))


class TestInspect:
    FIRST = inspect(["Who?", "Why?"])

    def test_ids_that_name_each_others_questions_are_refused(self, outcome):
        assert "each other's questions" in outcome(self.FIRST, inspect(["Why?", "Who?"]))

    def test_another_tasks_log_is_refused_and_a_renamed_task_is_not(self, outcome):
        assert "another task" in outcome(self.FIRST, inspect(["When?", "How?"], task="other"))
        assert outcome(self.FIRST, inspect(["Who?", "Why?"], task="other")) == "scored"

    def test_new_wording_may_hide_new_questions_and_must_be_accepted(self, outcome):
        later = inspect(["Say: Who?", "Say: Why?"])
        assert "wording=any" in outcome(self.FIRST, later)
        assert outcome(self.FIRST, later, "wording=any") == "scored"
        assert "each other's" in outcome(self.FIRST, inspect(["Why?", "Who?"]), "wording=any")

    def test_targets_the_order_of_choices_and_ids_of_messages_do_not_count(self, outcome):
        messages = [[{"id": "x9", "role": "user", "content": [{"text": text}]}] for text in ("Who?", "Why?")]
        assert outcome(self.FIRST, inspect(messages, target="B", choices="yx")) == "scored"


def test_promptfoo_ids_that_name_each_others_questions_are_refused(outcome):
    def run(questions, expected):
        cases = [
            {"vars": {"id": at, "question": text, "expected": expected}} for at, text in enumerate(questions)
        ]
        return [
            promptfoo_result(0, 1) | {"testCase": case, "prompt": {"raw": case["vars"]["question"]}}
            for case in cases
        ]

    assert outcome(run("ab", "yes"), run("ab", "no"), "id=id") == "scored"
    assert "each other's questions" in outcome(run("ab", "yes"), run("ba", "yes"), "id=id")
