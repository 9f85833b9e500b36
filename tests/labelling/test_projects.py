import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from support.projects import dump, true_label

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.data.intake import load_posts
from hmc_emotion.data.projects import Project
from hmc_emotion.labelling.agreement import agreement
from hmc_emotion.labelling.start import near_repeats


@pytest.fixture(autouse=True)
def in_a_folder_with_a_dump(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dump().to_json("dump.jsonl", orient="records", lines=True)


@pytest.fixture
def project(trained, in_a_folder_with_a_dump):
    return hmc_emotion.label_start("project", "dump.jsonl", trained().output_dir)


def filled(project, posts=20, label=true_label, name="batch.csv", **options):
    hmc_emotion.label_next(project, name, posts, overwrite=True, **options)
    batch = pd.read_csv(name, keep_default_na=False)
    batch = batch.assign(label=batch["text"].map(label))
    batch.to_csv(name, index=False)
    return batch


def labelled(project, *arguments, **options):
    batch = filled(project, *arguments, **options)
    hmc_emotion.label_add(project, "batch.csv")
    return batch


def test_from_a_dump_to_a_model_by_commands(trained, cli):
    cli(
        "label",
        "start",
        "p",
        "--labels",
        "ill",
        "well",
        "dump.jsonl",
        "--model",
        trained().output_dir,
    )
    for _ in range(4):  # a batch that was added may be written over
        cli("label", "next", "p", "--posts", 20, "--output", "batch.csv")
        batch = pd.read_csv("batch.csv")
        assert batch["label"].isna().all() and len(batch) == 20
        is_ill = batch["text"].map(true_label) == "health"
        batch.assign(label=np.where(is_ill, "ill", "well")).to_csv("batch.csv", index=False)
        assert "--overwrite" in cli("label", "next", "p", "--output", "batch.csv", code=2).err
        cli("label", "add", "p", "batch.csv")
    status = json.loads(cli("label", "status", "p", "--json").out)
    assert status["labelled"] == 80 and [each["labels"] for each in status["curve"]] == [20, 40, 80]
    assert "Keep going" in cli("label", "status", "p").out
    run = hmc_emotion.train("adapt", "p", "model", encoder=trained().output_dir)
    assert run.metrics["test"]["rows"] == status["drawn_at_random"] < 40
    assert run.metrics["test"]["macro_f1"] > 0.85


def test_no_repeat_near_repeat_repost_or_empty_row_is_offered(trained):
    flood = "this very bad flu and cough is back again all night says our new report"
    extra = [f"{flood} {word} https://t.co/{word}" for word in ("today", "week", "so", "my")]
    extra += [flood.upper(), "RT @someone: my disco fever", "[deleted]", ""]
    pd.DataFrame({"text": [*dump(30)["text"], *dump(30)["text"], *extra]}).to_csv("dump.csv")
    project = hmc_emotion.label_start("project", "dump.csv", trained().output_dir)
    texts = labelled(project, 100)["text"].str.lower()
    assert texts.is_unique and len(texts) == 31 and texts.str.contains(flood).sum() == 1
    with pytest.raises(UserError, match="Every post"):
        hmc_emotion.label_next(project, "more.csv")
    assert not near_repeats(
        ["i have the flu", "i have a cold", "インフルで熱がある", "花粉症がつらい"]
    ).any()


def test_a_rare_label_turns_up(trained):
    posts = dump(900)
    is_rare = posts["label"] == "news"
    pd.concat([posts[~is_rare], posts[is_rare][:6]]).to_csv("rare.csv")
    project = hmc_emotion.label_start("project", "rare.csv", trained().output_dir)
    assert (labelled(project, 30)["label"] == "news").sum() >= 5


def test_an_audit_hides_the_guess_and_its_chances_give_back_the_whole(trained):
    sizes, shares = [], []
    for seed in range(5):
        project = hmc_emotion.label_start(f"p{seed}", "dump.jsonl", trained().output_dir, seed=seed)
        first = labelled(project, 60)
        assert ((first["guess"] == "") == (first["sampling_chance"] > 0)).all()
        for _ in range(2):
            audit = labelled(project, 50, audit=True)
            assert "guess" not in audit and len(audit) == 50 and audit["sampling_chance"].min() > 0
        sample = Project(project).labelled().query("sampling_chance > 0")
        assert sample["text"].isin(first["text"][first["guess"] != ""]).any()  # picked, then drawn
        posts = hmc_emotion.label_status(project)["posts"]
        sizes.append((1 / sample["sampling_chance"]).sum() / posts)
        shares.append(
            np.average(sample["label"] == "health", weights=1 / sample["sampling_chance"])
        )
    assert np.mean(sizes) == pytest.approx(1, abs=0.08)
    assert np.mean(shares) == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize("form", ["xlsx", "csv", "text only"])
def test_a_batch_may_come_back_sorted_half_filled_and_saved_by_excel(project, form):
    batch = filled(project).sort_values("text")
    expected = dict(batch[["text", "label"]][:10].to_numpy())
    batch["label"] = [*(f" {label.upper()}" for label in expected.values()), "Skip", *[""] * 9]
    name = "back.xlsx" if form == "xlsx" else "back.csv"
    if form == "xlsx":
        batch.to_excel(name, index=False)
    else:
        batch = batch[["label", "text"]] if form == "text only" else batch
        batch.rename(columns=str.title).to_csv(name, sep=";", decimal=",", encoding="utf-8-sig")
    for _ in range(2):
        assert hmc_emotion.label_add(project, name) == 10
    posts = load_posts(project)
    assert (
        dict(zip(posts.texts, np.array(posts.label_names)[posts.targets], strict=True)) == expected
    )
    again = filled(project)["text"]
    assert again.isin(batch["text"][11:]).any() and not again.isin(batch["text"][:11]).any()


def test_a_mistyped_label_adds_nothing_and_names_its_row(project):
    batch = filled(project)
    batch.loc[3, "label"] = "helth"
    batch.to_csv("batch.csv", index=False)
    with pytest.raises(UserError, match=r"row 5: unknown label 'helth'"):
        hmc_emotion.label_add(project, "batch.csv")
    assert hmc_emotion.label_status(project)["labelled"] == 0


def test_two_annotators_share_some_posts_and_settle_their_differences(project):
    first = filled(project, 40, name="first.csv", annotator="Ana")
    second = filled(project, 40, lambda text: "news", "second.csv", annotator="ben")
    shared = first[first["post"].isin(second["post"])]
    hmc_emotion.label_add(project, ["first.csv", "second.csv"])
    status, differ = hmc_emotion.label_status(project), int((shared["label"] != "news").sum())
    assert status["annotators"] == {"ana": 40, "ben": 40}
    assert status["agreement"]["posts"] == len(shared) == 8
    assert (status["disagreements"], status["labelled"]) == (differ, 72 - differ)
    assert (
        labelled(project, disagreements=True)["opinions"].str.contains("ben: news").sum() == differ
    )
    after = hmc_emotion.label_status(project)
    assert (after["disagreements"], after["labelled"]) == (0, 72)
    assert after["agreement"] == status["agreement"]


def test_alpha_equals_the_value_worked_out_from_its_definition():
    pairs = ["aa"] * 5 + ["ab"] * 4 + ["bb"]  # 1 - 19 * 4 / (14 * 6)
    rows = [(n, who, pair[k]) for n, pair in enumerate(pairs) for k, who in enumerate("xy")]
    found = agreement(pd.DataFrame(rows, columns=["post", "annotator", "label"]))
    assert (found["share"], found["alpha"]) == pytest.approx((0.6, 1 - 76 / 84))
    assert found["alpha_interval"][0] < found["alpha"] < found["alpha_interval"][1]


def test_no_label_is_lost_when_many_are_given_at_once(project):
    store = Project(project)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: store.record([(1 + n // 2, f"a{n % 2}", "news")]), range(60)))
    assert hmc_emotion.label_status(project)["annotators"] == {"a0": 30, "a1": 30}


def test_a_folder_in_use_and_a_newer_project_are_refused(project):
    with pytest.raises(UserError, match="not empty"):
        hmc_emotion.label_start(project, "dump.jsonl")
    with closing(sqlite3.connect(project / "project.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="format version 99"):
        hmc_emotion.label_status(project)


@pytest.mark.parametrize("labels", ["aa", "ab"])
def test_one_shared_post_gives_a_wide_interval(labels):
    answers = pd.DataFrame({"post": 1, "annotator": ["x", "y"], "label": list(labels)})
    low, high = agreement(answers)["alpha_interval"]
    assert -1 <= low < 0.3 < high <= 1


def test_a_batch_counts_as_far_as_it_is_answered(project):
    for _ in range(4):
        labelled(project, 30)
    before = Project(project).labelled()
    audit = filled(project, 200, audit=True)
    pd.testing.assert_frame_equal(Project(project).labelled(), before)

    picked = before["text"][before["sampling_chance"] == 0]
    shares = []
    for part in (audit[:50], audit):
        part.to_csv("part.csv", index=False)
        hmc_emotion.label_add(project, "part.csv")
        sample = Project(project).labelled().query("sampling_chance > 0")
        shares.append(picked.isin(sample["text"]).mean())
    assert 0 < shares[0] < shares[1] / 2


def test_a_batch_with_only_some_columns_sorted_is_refused_and_replacing_is_told(project, capsys):
    batch = labelled(project)
    batch.assign(post=batch["post"].to_numpy()[::-1]).to_csv("sorted.csv", index=False)
    with pytest.raises(UserError, match="only some columns were sorted"):
        hmc_emotion.label_add(project, "sorted.csv")
    batch.assign(label="skip").to_csv("skipped.csv", index=False)
    hmc_emotion.label_add(project, "skipped.csv")
    assert "replaced 20 earlier labels" in capsys.readouterr().err
