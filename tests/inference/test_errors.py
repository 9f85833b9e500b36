"""Looking at errors: scores by a column, likely wrong labels, and repeats that conflict."""

import pandas as pd
from support.encoders import health_posts

import hmc_emotion


def test_scores_by_a_column_and_errors_with_their_own_columns(trained, tmp_path, cli):
    posts = health_posts(90, seed=31).assign(source=["Forum", "forum ", "App"] * 30, id="007")
    posts.loc[[2, 5], "label"] = "health"
    posts.to_csv(tmp_path / "posts.csv", index=False)
    model, errors = trained().output_dir, tmp_path / "errors.csv"
    scores = hmc_emotion.evaluate(model, tmp_path / "posts.csv", errors, by="source")
    assert {name: each["rows"] for name, each in scores["by"].items()} == {"Forum": 60, "App": 30}
    assert scores["by"]["App"]["accuracy"] < scores["by"]["Forum"]["accuracy"]
    wrong = pd.read_csv(errors, dtype={"id": str})
    assert list(wrong)[:4] == list(posts) and set(wrong["id"]) == {"007"}
    assert {4, 7} <= set(wrong["row"])
    belief = [row[f"p_{row['label']}"] for _, row in wrong.iterrows()]
    assert belief == sorted(belief)
    assert (
        "not of posts"
        in cli("evaluate", model, "--data", tmp_path / "posts.csv", "--by", "text", code=2).err
    )


def test_repeats_whose_labels_conflict_are_written_together(tiny, tmp_path):
    rows = [("My flu!", "a"), ("cough", "a"), ("fever", "b"), ("my FLU", "b"), ("Cough", "a")]
    posts = pd.DataFrame(rows, columns=["text", "label"]).assign(note="mine")
    hmc_emotion.inspect(posts, encoder=tiny(), conflicts=tmp_path / "conflicts.csv")
    found = pd.read_csv(tmp_path / "conflicts.csv")
    assert found[["text", "note", "repeat"]].to_numpy().tolist() == [
        ["My flu!", "mine", 1],
        ["my FLU", "mine", 1],
    ]
