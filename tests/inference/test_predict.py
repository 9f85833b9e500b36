import errno
import io
import json

import numpy as np
import pandas as pd
import pytest
from support.commands import COMMAND, kill_when, succeed
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.inference import streaming
from hmc_emotion.inference.journal import Journal

ADDED = ["predicted_label", "p_figurative", "p_health", "p_news"]


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def classifier(trained):
    return hmc_emotion.load(trained().output_dir)


@pytest.fixture
def computed(classifier, monkeypatch):
    """The posts that reach the model."""
    seen, compute = [], classifier.tokenize
    monkeypatch.setattr(classifier, "tokenize", lambda texts: seen.extend(texts) or compute(texts))
    monkeypatch.setattr(streaming, "BLOCK_POSTS", 50)
    return seen


def test_every_row_column_and_the_order_are_kept(classifier, tmp_path):
    given = pd.DataFrame(
        {
            "id": ["007", "8", "1156896937800544262"],
            "Text": ["doctor\npills", "", "NA"],
            "note": "x",
        }
    )
    given.to_csv(tmp_path / "in.csv", index=False, sep=";", encoding="utf-16")
    assert hmc_emotion.predict(classifier, tmp_path / "in.csv", tmp_path / "out.csv") == 3
    labelled = read(tmp_path / "out.csv")
    assert list(labelled) == [*given, *ADDED]
    assert labelled[list(given)].equals(given)
    assert labelled.loc[1, ADDED].tolist() == [""] * 4
    assert labelled.loc[0, "predicted_label"] == "health"
    np.testing.assert_allclose(
        labelled.loc[2, ADDED[1:]].astype(float), classifier.predict_proba(["NA"])[0], atol=1e-5
    )


def test_a_multitask_model_writes_emotions_and_earlier_predictions_are_kept(trained, tmp_path):
    (tmp_path / "in.csv").write_text("text,predicted_label\nso happy doctor happy,old\n")
    hmc_emotion.predict(
        trained("multitask").output_dir, tmp_path / "in.csv", tmp_path / "out.jsonl"
    )
    row = json.loads((tmp_path / "out.jsonl").read_text())
    emotions = ["emotion_anger", "emotion_fear", "emotion_joy", "emotion_sadness"]
    assert list(row) == ["text", "predicted_label (2)", *ADDED, "predicted_emotions", *emotions]
    assert row["predicted_label (2)"] == "old"


def test_folders_and_globs_with_differing_columns(classifier, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/1.jsonl").write_text(
        '{"text": "a", "id": 1156896937800544263}\n{"text": "b", "x": {"y": [1]}}\n'
    )
    (tmp_path / "in/2.txt").write_text("c, with a comma\n\nd\n")
    for source in (tmp_path / "in", str(tmp_path / "in/*")):
        hmc_emotion.predict(classifier, source, tmp_path / "out.csv")
        labelled = read(tmp_path / "out.csv")
        assert labelled["text"].tolist() == ["a", "b", "c, with a comma", "", "d"]
        assert (labelled["id"][0], labelled["x"][1]) == ("1156896937800544263", '{"y": [1]}')


def test_from_a_pipe_to_a_pipe(trained):
    done = succeed(
        [*COMMAND, "predict", trained().output_dir, "-", "--output", "-"],
        input="doctor pills\nstudy report\n",
    )
    assert read(io.StringIO(done.stdout))["predicted_label"].tolist() == ["health", "news"]


@pytest.mark.parametrize("table", ["id,body\n1,flu", '"id"\t"body"\n1\tflu', ",id,body\n0,1,flu"])
def test_a_table_without_an_extension_is_not_taken_for_lines(classifier, tmp_path, table):
    (tmp_path / "piped").write_text(table)
    with pytest.raises(UserError, match=r"no column 'text'.*body"):
        hmc_emotion.predict(classifier, tmp_path / "piped", tmp_path / "out.csv")


def test_no_output_lands_where_the_next_run_would_read_it(classifier, tmp_path):
    (tmp_path / "in.csv").write_text("text\na\n")
    with pytest.raises(UserError, match="in the input folder"):
        hmc_emotion.predict(classifier, tmp_path, tmp_path / "out.csv")
    assert hmc_emotion.predict(classifier, tmp_path, tmp_path / "shards") == 1


def test_the_input_is_never_overwritten(classifier, tmp_path):
    (tmp_path / "in.csv").write_text("text\na\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    for source, output in (("in.csv", "in.csv"), ("in.csv", "link.csv"), (".", "in.csv")):
        with pytest.raises(UserError, match=r"the input.* Write somewhere else"):
            hmc_emotion.predict(classifier, tmp_path / source, tmp_path / output)


def test_a_bad_last_row_is_found_before_any_work(classifier, computed, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n" + "1,flu\n" * 30_000 + "2,too,wide\n")
    with pytest.raises(UserError, match="row 30002"):
        hmc_emotion.predict(classifier, tmp_path / "in.csv", tmp_path / "out.csv")
    assert (computed, len(list(tmp_path.iterdir()))) == ([], 1)


def test_repeated_posts_are_computed_once(classifier, computed, tmp_path):
    pd.concat([health_posts(70)] * 3).to_csv(tmp_path / "in.csv")
    hmc_emotion.predict(classifier, tmp_path / "in.csv", tmp_path / "out.csv")
    assert len(computed) == 70


@pytest.mark.parametrize("input_changes", [False, True])
def test_after_a_full_disk_the_work_goes_on(
    classifier, computed, tmp_path, monkeypatch, input_changes
):
    frame, append = health_posts(), Journal.append
    frame.to_csv(tmp_path / "in.csv")

    def append_until_full(journal, rows):
        if len(journal) < 100:
            return append(journal, rows)
        append(journal, rows.ravel()[:31])  # ten rows and a part of one
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Journal, "append", append_until_full)
        hmc_emotion.predict(classifier, tmp_path / "in.csv", tmp_path / "out.parquet")
    assert not (tmp_path / "out.parquet").exists()

    frame = frame[::-1] if input_changes else frame
    frame.to_csv(tmp_path / "in.csv")
    computed.clear()
    hmc_emotion.predict(classifier, tmp_path / "in.csv", tmp_path / "out.parquet")
    assert len(computed) == (240 if input_changes else 240 - 106 - 10)
    labelled = pd.read_parquet(tmp_path / "out.parquet")
    np.testing.assert_allclose(
        labelled[ADDED[1:]], classifier.predict_proba(frame["text"]), atol=1e-5
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.parquet"]


def test_after_a_kill_no_row_is_lost_or_doubled(classifier, tmp_path, cli):
    frame = health_posts(12_000)
    frame.to_csv(tmp_path / "in.csv", index=False)
    words = ["predict", classifier.folder, tmp_path / "in.csv", "--output", tmp_path / "out.csv"]
    kill_when(
        [*COMMAND, *words],
        lambda: any(path.stat().st_size for path in tmp_path.glob(".*.progress")),
    )
    assert not (tmp_path / "out.csv").exists()
    assert "Resuming after" in cli(*words).err
    labelled = read(tmp_path / "out.csv")
    assert labelled["text"].equals(frame["text"])
    expected = [label or "" for label in classifier.predict(frame["text"])]
    assert labelled["predicted_label"].tolist() == expected


def test_a_job_of_hours_names_export_once(
    classifier, computed, health_csv, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("hmc_emotion.inference.streaming._SLOW_SECONDS", 0)
    hmc_emotion.predict(classifier, health_csv, tmp_path / "out.csv")
    assert capsys.readouterr().err.count("`hmc-emotion export`") == 1
