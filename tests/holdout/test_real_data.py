import csv
import gzip
import random


def read(path):
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def test_thirty_cifar_models_through_the_command_line_match_a_direct_count(shared, cli, tmp_path):
    solution, vault = shared / "data/cifar10_test_labels.csv.gz", tmp_path / "vault"
    labels = {row["item_id"]: row["label"] for row in read(solution)}
    rows = read(shared / "data/cifar10_test_predictions.csv.gz")
    models = list(rows[0])[1:]
    assert (len(models), len(labels)) == (30, 10_000)
    assert cli("init", vault, "--solution", solution, "--step", 0.005).status == 0

    shuffler, best_cell, leader, counts = random.Random(0), -1, None, {}
    for model in models:
        shuffler.shuffle(rows)
        file = tmp_path / f"{model}.csv"
        file.write_text("item_id,label\n" + "".join(f"{row['item_id']},{row[model]}\n" for row in rows))
        counts[model] = sum(row[model] == labels[row["item_id"]] for row in rows)
        improved = counts[model] // 50 > best_cell
        if improved:
            best_cell, leader = counts[model] // 50, model

        answer = cli("submit", vault, file, "--json").json
        assert (answer["improved"], answer["leader"], answer["best_score"]) == (
            improved,
            leader,
            best_cell / 200,
        )
        assert answer["low"] < counts[leader] / 10_000 < answer["high"] <= answer["ceiling"]
        assert max(counts.values()) / 10_000 < answer["ceiling"]
    assert cli("verify", vault, "--json").json["events"] == 30
