from dataclasses import replace

import pytest

from peekless._audit import run


@pytest.fixture
def few_tries(monkeypatch):
    monkeypatch.setattr(run, "ATTACKS", [replace(attack, tries=40) for attack in run.ATTACKS])


def test_the_text_shows_the_figures_of_the_json_side_by_side(cli, few_tries):
    text, audit = cli("audit", "--seed", 3), cli("audit", "--seed", 3, "--json").json
    assert (text.status, text.err) == (0, "")
    assert max(map(len, text.out.splitlines())) < 80
    results = [result for attack in audit["attacks"] for result in attack["results"]]
    lines = [words for words in map(str.split, text.out.splitlines()) if words[7:8] in (["held"], ["FOOLED"])]
    assert [result["target"] for result in results] == ["unguarded", "rounded", "guarded"] * 6
    for result, (target, _, reported, truth, low, _, high, verdict, *_) in zip(results, lines, strict=True):
        assert (target, verdict == "held") == (result["target"], result["held"])
        assert (float(reported), float(truth)) == pytest.approx(
            (result["reported"], result["true_score"]), abs=6e-4
        )
        assert float(low) <= result["low"] <= result["high"] <= float(high)


@pytest.mark.slow
def test_the_whole_audit(cli):
    assert "Intervals that held: unguarded 0 of 6, rounded 0 of 6, guarded 6 of 6." in cli("audit").out


@pytest.mark.parametrize("seed", ["-1", "1.5", "x"])
def test_a_bad_seed_is_refused(cli, seed):
    ran = cli("audit", "--seed", seed)
    assert ran.status == 2
    assert "--seed" in ran.err
