"""Have a release write a tiny example of each thing that it stores, with its own answers.

Run it with the Python of an environment that holds that release, and never again for that version:

    PYTHONPATH=tests python tests/stored/write_examples.py tests/stored/format_1.tar.xz
"""

import json
import os
import sys
import tarfile
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import optuna
import pytest
from support import encoders, erisk, histories
from support.servers import serving

import hmc_emotion

NEURAL = {"encoder": "encoder", "learning_rate": 1e-2, "num_train_epochs": 4, "bf16": False}
NEURAL |= {"head_rate_factor": 3}
EMOTIONS = {"emotion_data": "feelings.csv"}
FEATURES = {"encoder": "encoder", "terms": "terms.csv"}
BOSE = {"encoder": "encoder", "lexicon": "lexicon.txt", "data": "users.jsonl"}
MODELS = {
    "baseline": ("baseline", NEURAL),
    "emotion": ("emotion", NEURAL | {"data": "feelings.csv"}),
    "intermediate": ("intermediate", NEURAL | EMOTIONS),
    "fusion": ("fusion", NEURAL | EMOTIONS),
    "multitask": ("multitask", NEURAL | EMOTIONS),
    "features": ("features", FEATURES | {"features": "embeddings,concepts,tfidf"}),
    "forest": ("features", FEATURES | {"classifier": "random_forest", "regularization": 10}),
    "bose": ("bose", BOSE),
    "bose-emotions": ("bose", BOSE | {"bag": "emotions"}),
}
SEARCH = {"data": "posts.csv", "output_dir": "search", "encoder": "encoder", "bf16": False}
SEARCH |= {"max_steps": 6}
STUDY = {
    "corpora": ["posts.csv"],
    "seeds": 2,
    "settings": {"encoder": "encoder"},
    "methods": {
        "baseline": NEURAL,
        "fusion": NEURAL | EMOTIONS | {"pooling": "mean"},
        "multitask": NEURAL | EMOTIONS,
        "features": {"terms": "terms.csv", "search": {"trials": 2}},
        "bose": {"lexicon": "lexicon.txt"},
    },
}
SERVER = "http://erisk.invalid"


def write_inputs():
    encoders.save_tiny_encoder("encoder", hidden_size=16, intermediate_size=16, num_hidden_layers=1)
    posts = encoders.health_posts(120)
    posts.loc[::7, "text"] += " &amp; so &#x27;bad&#x27; "
    posts.to_csv("posts.csv", index=False)
    encoders.emotion_posts(120).to_csv("feelings.csv", index=False)
    histories.users(40).to_json("users.jsonl", orient="records", lines=True)
    Path("lexicon.txt").write_text(histories.lexicon_text())
    Path("terms.csv").write_text("term,type\npills,phsu\ndoctor,prog\nfever,sosy\n")


def model_answers():
    for name, (method, settings) in MODELS.items():
        hmc_emotion.train(method, output_dir=name, **{"data": "posts.csv"} | settings)
    hmc_emotion.distill("fusion", "posts.csv", "student", **NEURAL)
    hmc_emotion.export("multitask", "posts.csv", "export")
    data = {name: settings.get("data", "posts.csv") for name, (_, settings) in MODELS.items()}
    data |= dict.fromkeys(["student", "export", "search/best"], "posts.csv")
    posts = [*encoders.health_posts(6, seed=9)["text"], "@amy my flu is back http://t.co/x"]
    return {
        name: {
            "posts": posts,
            "labels": hmc_emotion.load(name).labels,
            "outputs": hmc_emotion.load(name).outputs(posts).tolist(),
            "data": source,
            "scores": hmc_emotion.evaluate(name, source),
        }
        for name, source in data.items()
    }


def interrupted_search():
    """Two trials are finished, and a third is cut short."""
    hmc_emotion.search("baseline", trials=2, **SEARCH)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(hmc_emotion.HealthTrainer, "train", interrupt)
        hmc_emotion.search("baseline", trials=3, **SEARCH)
    (name,) = optuna.get_all_study_names("sqlite:///search/study.db")
    trials = optuna.load_study(study_name=name, storage="sqlite:///search/study.db").trials
    return {"settings": SEARCH, "trials": [[trial.params, trial.value] for trial in trials]}


def interrupted_submission():
    """The server stops answering in the fourth round."""
    with pytest.MonkeyPatch.context() as patch:
        with serving(erisk.Erisk({}, runs=1).handler()) as url:
            whole = hmc_emotion.risk_submit("bose", url, "whole.csv", erisk.TOKEN, every=2)
        task = erisk.Erisk({8: 403}, runs=1)
        with serving(task.handler()) as url, suppress(hmc_emotion.UserError):
            erisk.redirect(patch, SERVER, url)
            hmc_emotion.risk_submit("bose", SERVER, "sent.csv", erisk.TOKEN, every=2)
    Path("whole.csv").unlink()
    return {"server": SERVER, "round": task.round, "decisions": whole.to_dict("list")}


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        os.environ["HMC_EMOTION_CACHE"] = cache
        with chdir(folder):
            write_inputs()
            answers = {"search": interrupted_search(), "models": model_answers()}
            results = hmc_emotion.compare(STUDY, "study").results
            answers["study"] = {"study": STUDY, "means": results["mean"].tolist()}
            answers["submission"] = interrupted_submission()
            Path("answers.json").write_text(json.dumps(answers))
        with tarfile.open(archive, "x:xz") as packed:
            packed.add(folder, ".", filter=anonymous)
