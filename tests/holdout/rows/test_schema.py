"""Creation settles a schema, and later input fits it or is refused with nothing spent."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from peekless import CustomMetric, Holdout, InputError, ItemScore
from peekless._holdout.holdout import service_of
from tests.tables.tables import delimited, upload

pytestmark = pytest.mark.filterwarnings("ignore::peekless.PeeklessWarning")

ROWS = 1000


def made(labels=None, **settings):
    return Holdout.create(None, labels=labels, step=0.01, **settings)


def refused(call, *arguments, **settings):
    with pytest.raises(InputError) as caught:
        call(*arguments, **settings)
    return str(caught.value)


def saved(labels):
    return upload(delimited([["id", "label"], *enumerate(labels)]))


@pytest.mark.parametrize(
    "given", [[1, 0], [0.81, -1.7], [0.2, 0.9], ["Y", "N"], ["yes.", "no"], ["\x1b[32myes\x1b[0m", "no"]]
)
def test_a_prediction_in_other_words_is_refused_by_default(given):
    holdout = made(["yes", "no"] * 500)
    refused(holdout.estimate, given * 500)
    assert holdout.status().bits == 0
    assert any("classes were read from the labels" in line for line in holdout.status().assumptions)


def test_added_rows_in_other_words_are_refused():
    holdout = made(["yes", "no"] * 500, ids=range(ROWS))
    assert "not among the classes, 'no', 'yes'" in refused(holdout.add_rows, labels=["Y"], ids=[ROWS])
    holdout.add_rows(labels=["YES"], ids=[ROWS])
    assert holdout.estimate(["yes", "no"] * 500 + ["yes"]).score == 1


@pytest.mark.parametrize("pair", [("250.1", "250.10"), ("01", "1"), ("1e3", "1000")])
@pytest.mark.parametrize("form", [list, saved])
def test_numbers_that_are_written_otherwise_are_other_classes(pair, form):
    labels = [pair[0]] * 680 + [pair[1]] * 320
    assert made(form(labels)).estimate(form([pair[0]] * ROWS)).score == 0.68
    assert "classes='exact'" in refused(made, form(labels), classes="text")


@pytest.mark.parametrize(
    "pair",
    [("a", "A"), ("1", "1.0"), ("1", "TRUE"), ("cat", "cat."), ("cat", "ｃａｔ"), ("1", "NA"), ("1", "?")],
)
def test_what_may_be_a_slip_or_a_class_is_settled_by_the_host(pair):
    labels = [pair[0]] * 680 + [pair[1]] * 320
    assert "classes='exact'" in refused(made, labels)
    for classes in ("exact", pair):
        assert made(labels, classes=classes).estimate([pair[0]] * ROWS).score == 0.68


def test_a_refusal_points_at_the_rarer_spelling():
    assert "1 label is spelled almost like another" in refused(made, ["YES", "no"] + ["yes", "no"] * 499)


def test_declared_classes_merge_their_spellings():
    assert (
        made(["cat", "CAT", "dog", "Dog"] * 250, classes=["cat", "dog"]).estimate(["Cat"] * ROWS).score == 0.5
    )


@pytest.mark.parametrize("classes", [None, "exact", "text", ["red fox", "owl"]])
@pytest.mark.parametrize("space", ["\xa0", "\u202f", " \u200b"])
def test_every_kind_of_space_is_a_space(classes, space):
    labels = ["red fox", f"red{space}fox", "owl", "owl"] * 250
    assert made(labels, classes=classes).estimate([labels[1], labels[0], "owl", "owl"] * 250).score == 1


def test_open_ended_text_is_asked_for_by_name():
    answers = [f"Answer {at}" for at in range(ROWS)]
    message = refused(made, answers)
    assert "classes='text'" in message and "rmse" not in message and "Answer" not in message
    assert "metric='rmse'" in refused(made, np.arange(ROWS) * 1.5)
    holdout = made(answers, classes="text")
    assert holdout.estimate([it.lower() for it in answers[:700]] + ["no idea"] * 300).score == 0.7
    assert "margins" in refused(made(range(ROWS), classes="text").estimate, np.linspace(-2, 2, ROWS))


def test_labels_of_one_class_do_not_say_so():
    assert service_of(made([1] * ROWS)).layout.classes == ("0", "1")
    assert "classes=" in refused(made, ["a"] * ROWS)


@pytest.mark.parametrize("names", [["IT", "Insurance", "audit"], ["1", "10", "2"], [1, 2, 10]])
@pytest.mark.parametrize("form", [list, pd.Series, lambda labels: pd.DataFrame({"label": labels})])
def test_classes_from_the_labels_keep_their_spelling_and_fit_scikit_learns_columns(names, form):
    codes = np.arange(900) % 3
    labels, chances = [names[code] for code in codes], 0.05 + 0.85 * np.eye(3)[codes]
    result = made(form(labels), metric="log_loss", dev=0.1).dev(chances)
    assert result.score == pytest.approx(log_loss(labels, chances))
    assert set(result.labels) == set(names)


@pytest.mark.parametrize("metric", ["auc", "f1", "precision", "recall"])
def test_the_positive_class_is_not_guessed(metric):
    assert "positive" in refused(made, ["fraud", "ok"] * 500, metric=metric)
    for labels, classes in ((["no", "yes"], None), ([False, True], None), ([9, 10], "auto")):
        given = [0.1, 0.9] if metric == "auc" else labels
        assert made(labels * 500, metric=metric, classes=classes).submit(given * 500).best_score == 1


def test_a_question_reads_what_its_own_metric_takes():
    draw = np.random.default_rng(0)
    labels = draw.integers(0, 2, ROWS)
    logits = draw.normal(size=(ROWS, 2)) + np.eye(2)[labels]
    chances = 1 / (1 + np.exp(logits[:, 0] - logits[:, 1]))
    holdout = made(labels, dev=np.arange(ROWS) < 500)
    right, ranked = np.mean((chances > 0.5)[:500] == labels[:500]), roc_auc_score(labels[:500], chances[:500])
    for given, metric, score in [
        (logits, "accuracy", right),
        (logits, "auc", ranked),
        (chances, "auc", ranked),
        (logits, "log_loss", log_loss(labels[:500], chances[:500])),
    ]:
        assert holdout.dev(given, metric=metric).score == pytest.approx(score, abs=1e-3)
    assert "probabilities" in refused(holdout.dev, chances)


@pytest.mark.parametrize("labels", [["Legit", "Fraud"], [3, 7], [False, True], [0.5, 1.0]])
@pytest.mark.parametrize("others", [[], ["log_loss"]])
def test_a_custom_metric_gets_the_classes_as_they_were_written(labels, others):
    seen = []

    def recorded(truth, given):
        seen.append((truth.tolist(), given.tolist()))
        return np.mean(truth == given)

    metric = CustomMetric(recorded, higher_is_better=True, score_range=(0, 1), expects="class")
    holdout = made(labels * 500, metric=metric, other_metrics=others, classes=labels if others else None)
    holdout.submit(pd.DataFrame([[0.9, 0.1]] * ROWS, columns=labels) if others else [labels[0]] * ROWS)
    assert repr([column[:2] for column in seen[-1]]) == repr([labels, [labels[0]] * 2])


def test_a_custom_metric_gets_free_text_as_it_was_written():
    metric = CustomMetric(
        lambda a, b: np.mean(a == b), higher_is_better=True, score_range=(0, 1), expects="class"
    )
    sentences = [f"The Cat {at}" for at in range(ROWS)]
    given = sentences[:300] + [it.lower() for it in sentences[300:]]
    assert made(sentences, metric=metric).submit(given).best_score == 0.3
    assert "not among" in refused(made(sentences[:2] * 500, metric=metric).submit, given[-2:] * 500)


@pytest.mark.parametrize(
    ("column", "seen", "held", "only"),
    [
        ("split", "train", "test", "split=test"),
        ("Set", "Training", "Test", "Set=test"),
        ("data_split", "validation", "test", "data_split=test"),
        ("source", "train", "test", "source=test"),
        ("is_train", True, False, "is_train=0"),
    ],
)
def test_training_rows_are_never_scored_unasked(column, seen, held, only):
    frame = pd.DataFrame({"id": range(ROWS), "label": ["a", "b"] * 500, column: [seen] * 600 + [held] * 400})
    assert f"only='{only}'" in refused(made, frame)
    holdout = made(frame, only=only, dev=frame["id"] < 700)
    assert (holdout.status().rows, holdout.dev_ids) == (300, list(range(600, 700)))
    holdout.add_rows(labels=frame.assign(id=frame["id"] + ROWS), to="dev")
    assert len(holdout.dev_ids) == 500
    assert made(frame, only="all").status().rows == ROWS
    assert made(frame[600:]).status().rows == 400


def test_versions_make_slices_and_groups_of_their_own():
    items = pd.DataFrame({"id": range(900), "version": ["3.1", "3.10", "3.9"] * 300})
    holdout = Holdout.create(None, items=items, slices="version", dev=np.arange(900) < 300)
    assert [holdout.dev([1, 0, 0] * 300, slice=f"version={it}").score for it in ("3.1", "3.10")] == [1, 0]
    assert Holdout.create(None, items=items, groups="version").status().rows == 3
    for role in ("slices", "groups"):
        slips = items.assign(version=["en", "EN", "fr"] * 300)
        assert "Spell them alike" in refused(Holdout.create, None, items=slips, **{role: "version"})


def test_a_mask_never_becomes_a_column():
    old = pd.DataFrame({"id": range(ROWS), "label": [0, 1] * 500})
    new = pd.DataFrame({"id": [ROWS, ROWS + 1], "label": [0, 1], "lang": ["en", "fr"]})
    holdout = made(old, slices={"lang=en": np.arange(ROWS) < 500})
    assert "'lang=en'" in refused(holdout.add_rows, labels=new)
    holdout.add_rows(labels=new, slices=["lang"])
    assert list(holdout.status().slices) == ["lang=en"]
    by_column = made(old.assign(lang="en"), slices=["lang"])
    by_column.add_rows(labels=new.assign(lang=["EN", "fr"]))
    assert list(by_column.status().slices) == ["lang=en", "lang=fr"]


def test_added_rows_keep_to_the_limit_on_slices():
    frame = pd.DataFrame({"id": range(1200), "label": [0, 1] * 600, "age": range(1200)})
    holdout = made(frame[:600], slices=["age"])
    assert "1,000 slices" in refused(holdout.add_rows, labels=frame[600:])
    assert holdout.status().rows == 600


def test_slices_are_added_as_masks_or_as_a_tables_columns():
    frame = pd.DataFrame(
        {"id": [f"r{at}" for at in range(ROWS)], "label": [0, 1] * 500, "sex": ["F", "M"] * 500}
    )
    holdout = made(frame[["id", "label"]], dev=np.arange(ROWS) < 4)
    holdout.add_slices({"first": frame.set_index("id").index.to_series()[::-1] == "r0"})
    holdout.add_slices(["sex"], table=frame[::-1])
    assert [holdout.dev([0] * ROWS, slice=it).ids for it in ("first", "sex=M")] == [["r0"], ["r1", "r3"]]
    assert "already" in refused(holdout.add_slices, {"first": [True] * ROWS})
    assert "cannot make slices" in refused(holdout.add_slices, ["label"], table=frame)


@pytest.mark.parametrize("ids", [pd.RangeIndex(ROWS), pd.RangeIndex(ROWS, name="id"), np.arange(1, ROWS + 1)])
@pytest.mark.parametrize("role", ["dev", "slices", "groups", "weights"])
def test_a_shuffled_series_follows_its_index(ids, role):
    labels = pd.Series([0, 1] * 500, ids)
    mask = pd.Series(np.arange(ROWS) < 100, ids)

    def columns(series):
        _, sample = service_of(
            made(labels, **{role: {"s": series} if role == "slices" else series})
        )._present()
        return (
            sample.slice_mask("s")
            if role == "slices"
            else getattr(sample.columns, role.replace("dev", "usage"))
        )

    shuffled = mask.sample(frac=1, random_state=0)
    for given in (shuffled, shuffled.to_frame()):
        assert np.array_equal(columns(given), columns(mask.to_numpy()))


def test_an_index_that_may_be_left_over_from_a_shuffle_is_not_guessed():
    mask = pd.Series(np.arange(ROWS) < 2, np.arange(ROWS)[::-1])
    for ids in (None, range(ROWS), [f"r{at}" for at in range(ROWS)]):
        assert ".to_numpy()" in refused(made, [0, 1] * 500, ids=ids, dev=mask)
    assert made([0, 1] * 500, ids=range(ROWS), dev=mask.rename_axis("id")).dev_ids == [998, 999]
    assert made([0, 1] * 500, ids=mask.index, dev=mask).dev_ids == [998, 999]
    by_name = pd.Series([0, 1] * 500, [f"r{at}" for at in range(ROWS)])
    assert made(by_name, dev=pd.Series(mask.to_numpy())).dev_ids == ["r0", "r1"]


@pytest.mark.parametrize("name", ["weight", "Sample_Weight"])
def test_a_column_of_weights_is_never_ignored_in_silence(name):
    frame = pd.DataFrame({"id": range(ROWS), "label": [0, 1] * 500, name: [3, 1] * 500})
    assert f"weights='{name}', or else set weights=False (init's --no-weight)" in refused(made, frame)
    for weights, score in ((name, 0.75), (frame[name], 0.75), (False, 0.5)):
        holdout = made(frame, weights=weights)
        more = frame.assign(id=frame["id"] + ROWS)
        holdout.add_rows(labels=more, **{"weights": more[name]} if isinstance(weights, pd.Series) else {})
        assert holdout.estimate([0] * 2 * ROWS).score == pytest.approx(score, abs=0.011)
    assert "no weights" in refused(made(frame[["id", "label"]]).add_rows, labels=more)
    assert "negative" in refused(made, frame, weights=[-1, 1] * 500)


def test_dev_rows_carry_their_inputs():
    frame = pd.DataFrame(
        {"id": range(ROWS), "text": [f"Text {at}" for at in range(ROWS)], "label": [0, 1] * 500}
    )
    result = made(frame, inputs=["text"], dev=np.arange(ROWS) < 2).dev([0] * ROWS)
    assert result.inputs == [{"text": "Text 0"}, {"text": "Text 1"}]


def test_a_score_that_may_be_a_cost_needs_a_direction():
    assert "higher_is_better" in refused(
        Holdout.create, None, items=ROWS, metric="acc", other_metrics=["cost"]
    )
    cost = ItemScore("cost", score_range=(0, 0.5), higher_is_better=False)
    holdout = Holdout.create(None, items=ROWS, metric="acc", other_metrics=[cost])
    holdout.set_baseline("prod", {"acc": [1] * ROWS, "cost": [0.04] * ROWS})
    assert holdout.gate([0.01] * ROWS, metric="cost", beats="prod").passed
    assert not holdout.gate([0.4] * ROWS, metric="cost", beats="prod").passed


def test_init_prints_the_schema(cli, tmp_path):
    (tmp_path / "s.csv").write_text(
        "key,y,w,site\n" + "".join(f"{at},{at % 2},2,s{at % 50}\n" for at in range(100))
    )
    said = cli(
        "init", tmp_path / "a", "--solution", tmp_path / "s.csv", "--weight", "w", "--group", "site"
    ).out
    assert "Columns: ids 'key', labels 'y', groups 'site', weights 'w'." in said
    assert "The classes are '0', '1', and '1' is the positive one." in said
    items = (
        "--items",
        tmp_path / "s.csv",
        "--metric",
        "acc",
        "--metric",
        "cost",
        "--score-range",
        "cost=0,0.5",
    )
    assert "--lower-is-better" in cli("init", tmp_path / "b", *items).err
    said = cli("init", tmp_path / "b", *items, "--lower-is-better", "cost").out
    assert "'acc' is from 0 to 1, and higher is better" in said
    assert "'cost' is from 0 to 0.5, and lower is better" in said
    rated = cli("init", tmp_path / "c", "--items", tmp_path / "s.csv", "--score-range", "1,5", "--json").json
    assert rated["schema"]["scores"][0]["score_range"] == [1, 5]
