import shlex

import pytest


def planned(cli, options):
    ran = cli("plan", *options.split())
    assert (ran.status, ran.err) == (0, "")
    assert max(map(len, ran.out.splitlines())) < 80
    return ran.out


def flowing(text):
    return " ".join(text.split())


def test_every_way_is_compared_and_the_assumptions_are_stated(cli):
    text = flowing(planned(cli, "--rows 10000 --submissions 1000 --improvements 6"))
    plan = cli("plan", "--rows", 10000, "--submissions", 1000, "--improvements", 6, "--json").json
    titles = ["Ladder", "Ladder with guesses", "One batch", "Reserve", "Plain splitting", "Textbook Ladder"]
    for title, way in zip(titles, plan["ways"], strict=True):
        assert f"{title} ±{way['half_width']:.3f}" in text
    assert "Textbook Ladder ±0.163" in text
    assert "Recommended: the Ladder." in text
    assert "6 real improvements" in text
    assert f"about {plan['gate']['rows_needed']:,} rows for a 90% chance" in text


@pytest.mark.parametrize("more", ["", "--improvements 22"])
def test_500_items_are_told_to_keep_a_reserve(cli, more):
    assert "Recommended: keep a reserve" in planned(cli, f"--rows 500 --submissions 134 {more}")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("--rows 3000", "new rows a month"),
        ("--rows 100000 --months 2", "you need no new rows"),
        ("--rows 3000 --half-width 0.001", "No number of new rows"),
    ],
)
def test_a_vault_for_years_is_told_how_many_rows_to_add(cli, options, advice):
    assert advice in flowing(planned(cli, f"{options} --submissions 1"))


def test_teams_see_both_kinds_of_accounting(cli):
    text = flowing(planned(cli, "--rows 10000 --submissions 100 --teams 40"))
    assert "Joint Per team" in text
    assert "only if no team uses another's results" in text
    assert "--teams 40" in text


@pytest.mark.parametrize(
    "options",
    [
        "--rows 10000 --submissions 30 --confidence 0.99",
        "--rows 3000 --submissions 250",
        "--rows 900 --submissions 99",
    ],
)
def test_the_recommended_commands_run(cli, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    table = "id,label\n" + "".join(f"{row},{row % 2}\n" for row in range(int(options.split()[1])))
    for name in ("solution.csv", "model.csv"):
        (tmp_path / name).write_text(table)
    commands = [line for line in planned(cli, options).splitlines() if line.startswith("    peekless")]
    assert len(commands) >= 2
    for command in commands:
        assert cli(*shlex.split(command.replace("VALIDATION_SCORE", "0.9"))[1:]).status == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--rows 10 --submissions 1", "need no guard"),
        ("--rows 10 --submissions 100", "Plain splitting none"),
        ("--rows 100 --submissions 5 --within 0", "no number of rows is enough"),
        ("--rows 100 --submissions 5 --disagreement 0.5 --ahead 0.5", "chance is over 99%"),
        ("--rows 100000000 --submissions 1000000000", "Recommended: the Ladder."),
    ],
)
def test_extreme_sizes_get_an_answer(cli, options, words):
    assert words in flowing(planned(cli, options))


@pytest.mark.parametrize(
    "wrong",
    [
        "--rows 0",
        "--rows 1000000000000",
        "--rows many",
        "--submissions -1",
        "--submissions 10000000000",
        "--teams 0",
        "--improvements 10",
        "--score 80",
        "--score nan",
        "--step 0",
        "--confidence 95",
        "--half-width 0",
        "--disagreement 5",
        "--within -0.01",
        "--ahead 0.2",
        "--bits-spent inf",
        "--power 1",
        "--new-rows 0",
    ],
)
def test_silly_options_are_refused_by_name(cli, wrong):
    ran = cli("plan", "--rows", 1000, "--submissions", 10, *wrong.split())
    assert (ran.status, ran.out) == (2, "")
    assert wrong.split()[0] in ran.err
