import shutil

import numpy as np
import pandas as pd
import pytest
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion import UserError

POSTS = health_posts(30, seed=5)["text"]


@pytest.fixture
def other(quick, tmp_path):
    def train(**settings):
        folder = tmp_path / "other"
        return hmc_emotion.train(
            "baseline", output_dir=folder, **quick(seed=1, **settings)
        ).output_dir

    return train


def test_it_is_a_model_like_any_other(trained, other, quick, health_csv, hub, tmp_path, cli):
    members = [trained().output_dir, trained("features").output_dir, other(validation_seed=1)]
    expected = np.mean([hmc_emotion.load(each).predict_proba(POSTS) for each in members], axis=0)
    assert "Test set" in cli("ensemble", *members, "--output_dir", tmp_path / "all").out
    shutil.rmtree(members[2])
    np.testing.assert_allclose(
        hmc_emotion.load(tmp_path / "all").outputs(POSTS), expected, atol=1e-6
    )
    assert hmc_emotion.evaluate(tmp_path / "all", health_csv)["rows"] == 24
    assert "hmc-emotion ensemble" in (tmp_path / "all/README.md").read_text()
    student = hmc_emotion.distill(
        tmp_path / "all", output_dir=tmp_path / "student", **quick(max_steps=2)
    )
    assert student.metrics["run"]["teacher_validation_macro_f1"] > 0.9

    pushed = hmc_emotion.push(tmp_path / "all", "tester/all")
    assert not [name for name in pushed.files if "hashes" in name or "yaml" in name]
    np.testing.assert_allclose(hmc_emotion.load("tester/all").outputs(POSTS), expected, atol=1e-6)
    hmc_emotion.ensemble(members[:2], tmp_path / "all", overwrite_output_dir=True)
    assert "member-2/config.json" in hmc_emotion.push(tmp_path / "all", "tester/all").deleted
    (tmp_path / "all/member-0/model.safetensors").write_bytes(b"damaged")
    with pytest.raises(UserError, match="damaged"):
        hmc_emotion.load(tmp_path / "all")


def test_members_that_do_not_go_together_are_refused(trained, other, tmp_path):
    for member, message in (
        (other(split_seed=1, max_steps=2), r"trained or validated on \d+ test posts"),
        (trained().output_dir, "given twice"),
        (trained("emotion").output_dir, "different labels"),
        (trained("adapt").output_dir, "no record of a test set"),
    ):
        with pytest.raises(UserError, match=message):
            hmc_emotion.ensemble([trained().output_dir, member], tmp_path / "all")
    assert not (tmp_path / "all").exists()


@pytest.fixture
def memorisers(tmp_path):
    """Two models with other validation sets, of posts whose labels can only be learned by heart."""
    words = np.random.default_rng(0).choice(list("abcdefgh"), (200, 3, 8))
    posts = health_posts(200).assign(text=[" ".join(map("".join, post)) for post in words])
    posts.to_csv(tmp_path / "noise.csv", index=False)
    values = {"data": tmp_path / "noise.csv", "features": "tfidf"}
    return [
        hmc_emotion.train(
            "features", output_dir=tmp_path / str(seed), validation_seed=seed, **values
        ).output_dir
        for seed in (1, 2)
    ]


def test_a_teachers_score_is_not_of_posts_that_a_member_learned(memorisers, quick, tmp_path):
    both = hmc_emotion.ensemble(memorisers, tmp_path / "both")
    values = quick(data=tmp_path / "noise.csv", max_steps=1)
    student = hmc_emotion.distill(both.output_dir, output_dir=tmp_path / "student", **values)
    said = student.metrics["run"]["teacher_validation_macro_f1"]
    assert said == both.metrics["validation"]["macro_f1"] < 0.6
    assert "members that did not learn from it" in (tmp_path / "both/README.md").read_text()


def test_it_is_scored_on_its_first_members_posts_alone(memorisers, health_csv, tmp_path):
    with pytest.raises(UserError, match="lacks the held-out posts"):
        hmc_emotion.ensemble(memorisers, tmp_path / "both", data=health_csv)
    fewer = pd.read_csv(tmp_path / "noise.csv")[:120]
    metrics = hmc_emotion.ensemble(memorisers, tmp_path / "both", data=fewer).metrics
    assert metrics["run"]["rows"]["test"] == metrics["test"]["rows"] < 20


@pytest.mark.parametrize("inside", ["both/member-1", "1/member-0", "1/member-new", "1/adapter"])
def test_no_run_is_written_where_it_would_be_part_of_a_model(memorisers, tmp_path, inside):
    hmc_emotion.ensemble(memorisers, tmp_path / "both")
    with pytest.raises(UserError, match="part of the model"):
        hmc_emotion.ensemble(memorisers, tmp_path / inside, overwrite_output_dir=True)
