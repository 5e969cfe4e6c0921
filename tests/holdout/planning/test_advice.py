import numpy as np
import pytest

from peekless import Holdout
from peekless._holdout.planning.wear import widening

ROWS = 4000


def scoring(share, rows=ROWS):
    return np.arange(rows) % 1000 < round(share * 1000)


def worn(holdout, turns=30, rows=ROWS):
    return [holdout.estimate(scoring(0.1 + turn * 7 % 30 / 50, rows)) for turn in range(turns)]


def width(answer):
    return answer.high - answer.low


def test_a_holdout_in_ordinary_use_has_no_advice():
    holdout, random = Holdout.create(None, items=ROWS, binary=True), np.random.default_rng(0)
    answers = [holdout.submit(random.random(ROWS) < 0.8) for _ in range(100)]
    assert not any(answer.advice for answer in answers) and not holdout.status().advice


def test_just_the_answer_that_crosses_the_line_has_advice():
    holdout = Holdout.create(None, items=ROWS, binary=True)
    (crossing,) = [answer for answer in worn(holdout) if answer.advice]
    assert "worn" in crossing.advice[0] and "renew" in crossing.advice[1]
    assert "worn" in holdout.status().advice[0]
    assert holdout.gate(scoring(0.5), at_least=0.49, certify=True).advice


@pytest.mark.parametrize("turns", [3, 10, 30])
def test_the_rule_of_thumb_is_near_the_real_widening(turns):
    first = Holdout.create(None, items=ROWS, binary=True).estimate(scoring(0.7))
    holdout = Holdout.create(None, items=ROWS, binary=True)
    bits = worn(holdout, turns)[-1].bits
    assert width(holdout.estimate(scoring(0.7))) / width(first) == pytest.approx(
        widening(bits, 0.95), rel=0.2
    )


def test_renewing_gives_what_the_advice_said():
    holdout = Holdout.create(None, items=ROWS, binary=True)
    holdout.add_rows(items=list(range(ROWS, ROWS + 3000)), to="reserve")
    worn(holdout, rows=7000)
    before = holdout.estimate(scoring(0.7, 7000))
    promised = float(holdout.status().advice[1].split("roughly ")[1].split("%")[0]) / 100
    holdout.renew()
    assert not holdout.status().advice
    assert width(holdout.estimate(scoring(0.7, 7000))) / width(before) == pytest.approx(promised, rel=0.25)


@pytest.mark.parametrize(
    ("turns", "gain", "is_spoiled"), [(0, 0.002, False), (30, 0.02, True), (30, 0, False)]
)
def test_a_comparison_says_when_wear_kept_it_from_a_verdict(turns, gain, is_spoiled):
    holdout = Holdout.create(None, items=ROWS, binary=True)
    worn(holdout, turns)
    answer = holdout.compare(np.roll(scoring(0.8 + gain), 30), against=scoring(0.8))
    assert answer.low < 0 < answer.high
    assert any("too worn to tell" in line for line in answer.advice) == is_spoiled
    assert any("too worn to tell" in line for line in holdout.status().advice) == is_spoiled


def test_a_run_of_new_leaders_is_noticed_once():
    holdout = Holdout.create(None, items=ROWS, binary=True)
    answers = [holdout.submit(scoring(0.5 + turn / 50)) for turn in range(14)]
    assert [turn for turn, it in enumerate(answers, 1) if "one batch" in " ".join(it.advice)] == [10]
    assert "14 new leaders" in holdout.status().advice[-1]
