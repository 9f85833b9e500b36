import json
from collections import Counter

import pandas as pd
import pytest
from support.commands import flags
from support.encoders import health_posts

import hmc_emotion
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.methods import prepare
from hmc_emotion.training.batches import Tokens
from hmc_emotion.training.callbacks import Progress


@pytest.fixture
def unlabelled(tmp_path):
    """New posts, and in disguise all that the teacher's run used."""
    texts = [*health_posts(400, seed=7)["text"], *("RT @a: " + health_posts()["text"])]
    (tmp_path / "stream.txt").write_text("\n".join(texts))
    return tmp_path / "stream.txt"


@pytest.mark.parametrize("method", ["fusion", "multitask", "emotion"])
def test_a_student_answers_as_its_teacher_on_the_teachers_split(
    trained, quick, tiny, unlabelled, tmp_path, cli, method
):
    teacher = trained(method)
    settings = quick(
        "emotion" if method == "emotion" else "baseline",
        encoder=tiny("distilbert"),
        output_dir=tmp_path / "student",
    )
    cli(
        "distill",
        teacher.output_dir,
        "--unlabelled",
        unlabelled,
        "--unlabelled_posts",
        300,
        *flags(settings),
    )
    run = json.loads((tmp_path / "student/metrics.json").read_text())["run"]
    assert run["fingerprints"]["split"] == teacher.metrics["run"]["fingerprints"]["split"]
    assert run["unlabelled_posts"] == 300
    posts = pd.read_csv(settings["data"])["text"]
    theirs, ours = (
        hmc_emotion.load(folder).outputs(posts)
        for folder in (teacher.output_dir, tmp_path / "student")
    )
    assert abs(theirs - ours).mean() < 0.12
    assert (
        hmc_emotion.evaluate(tmp_path / "student", settings["data"])["rows"]
        == teacher.metrics["test"]["rows"]
    )


def test_the_teacher_runs_once_and_its_held_out_posts_stay_held_out(
    trained, quick, unlabelled, tmp_path, monkeypatch
):
    asked, learned, outputs, tokens_of = Counter(), [], Classifier.outputs, Tokens.of
    teacher = trained("fusion").output_dir

    def counted(classifier, texts, *more, **named):
        asked.update(texts if classifier.folder == teacher else ())
        return outputs(classifier, texts, *more, **named)

    def stop(self, args, state, control, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(Classifier, "outputs", counted)
    monkeypatch.setattr(
        Tokens, "of", lambda tokens, texts: learned.append(texts) or tokens_of(tokens, texts)
    )
    settings = quick(
        data=health_posts()[::-1],
        output_dir=tmp_path / "student",
        unlabelled=unlabelled,
        num_train_epochs=1,
    )
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Progress, "on_step_end", stop)
        hmc_emotion.distill(teacher, **settings)
    hmc_emotion.distill(teacher, **settings)

    splits = prepare("baseline", quick()).splits
    assert set(asked.values()) == {1}
    assert set(max(learned, key=len)) == {*splits.train.texts, *health_posts(400, seed=7)["text"]}
    assert not list((tmp_path / "student").glob(".*"))
