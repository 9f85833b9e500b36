"""What release 0.1.0 stored opens whole, gives the answers that it gave then, and goes on."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support import erisk
from support.servers import serving

import hmc_emotion
from hmc_emotion.data.projects import Project

ARCHIVE = Path(__file__).with_name("format_1.tar.xz")
with tarfile.open(ARCHIVE) as packed:
    ANSWERS = json.load(packed.extractfile("./answers.json"))


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as packed:
        packed.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ANSWERS["models"])
def test_a_model_gives_the_same_answers(name):
    then, classifier = ANSWERS["models"][name], hmc_emotion.load(name)
    assert classifier.labels == then["labels"]
    tolerance = 5e-3 if name == "export" else 1e-5  # int8 kernels differ between processors
    np.testing.assert_allclose(classifier.outputs(then["posts"]), then["outputs"], atol=tolerance)
    supports = [
        {label: each["support"] for label, each in scores["per_class"].items()}
        for scores in (hmc_emotion.evaluate(name, then["data"]), then["scores"])
    ]
    assert supports[0] == supports[1]  # it still knows its test rows
    assert "metrics.json" in hmc_emotion.push(name, "tester/old", dry_run=True).files


@pytest.mark.parametrize("name", ["fusion", "features", "bose", "student"])
def test_a_runs_settings_repeat_it(name, cli):
    command = ["distill", "fusion", "--data", "posts.csv"] if name == "student" else ["train", name]
    cli(*command, "--config", f"{name}/run.yaml", "--output_dir", "again")
    then, now = (json.loads(Path(each, "metrics.json").read_text()) for each in (name, "again"))
    assert now["run"]["fingerprints"]["split"] == then["run"]["fingerprints"]["split"]


def test_a_search_goes_on_from_its_interrupted_trial():
    then = ANSWERS["search"]
    trials = hmc_emotion.search("baseline", trials=4, **then["settings"]).trials
    finished = [[trial.params, trial.value] for trial in trials if trial.value is not None]
    assert len(finished) == 4
    assert finished[:2] == then["trials"][:2]
    assert finished[2][0] == then["trials"][2][0]


def test_a_study_trains_only_what_it_lacks():
    then, records = ANSWERS["study"], Path("study/records.jsonl").read_text()
    assert hmc_emotion.compare(then["study"], "study").results["mean"].tolist() == then["means"]
    assert Path("study/records.jsonl").read_text() == records

    longer = then["study"] | {"seeds": 3, "methods": {"bose": then["study"]["methods"]["bose"]}}
    assert hmc_emotion.compare(longer, "study").results["seeds"].tolist() == [3]
    assert Path("study/records.jsonl").read_text().removeprefix(records).count("\n") == 1


def test_a_labelling_project_goes_on():
    """Release 0.2.0 wrote this one, with the stored `baseline` as its model."""
    with tarfile.open(ARCHIVE.with_name("format_1_project.tar.xz")) as packed:
        packed.extractall()
    then = json.loads(Path("project_answers.json").read_text())
    assert Project("project").labelled().round(9).to_dict("list") == then["labelled"]
    assert hmc_emotion.label_status("project")["agreement"]["alpha"] == pytest.approx(then["alpha"])
    assert hmc_emotion.label_add("project", "still_out.csv") == 10
    assert hmc_emotion.label_next("project", "next.csv", 10) == 10


def test_a_submission_goes_on(monkeypatch):
    then, task = ANSWERS["submission"], erisk.Erisk({}, runs=1)
    task.round = then["round"]
    with serving(task.handler()) as url:
        erisk.redirect(monkeypatch, then["server"], url)
        sent = hmc_emotion.risk_submit("bose", then["server"], "sent.csv", erisk.TOKEN, every=2)
    assert min(task.answers) == (then["round"], 0) > (0, 0)
    assert sent.pop("score").tolist() == pytest.approx(then["decisions"]["score"])
    assert sent.to_dict("list").items() < then["decisions"].items()
