import gc
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import datasets
import optuna
import pytest
import torch
from optuna.trial import TrialState
from support.commands import COMMAND, flags, free_port, in_two_processes, kill_when
from support.encoders import health_posts
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    Trainer,
    TrainingArguments,
)

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.experiments.trials import Worker
from hmc_emotion.inference.torch_classifier import TorchClassifier
from hmc_emotion.methods import METHODS, prepare
from hmc_emotion.training.trainer import compute_metrics

WIDE = "learning_rate: {low: 1e-6, high: 1e-2, log: true}\n"
PASSWORD = "pw-Zq9-secret"


def stored_trials(storage):
    return optuna.load_study(
        study_name=None,
        storage=str(storage) if "://" in str(storage) else f"sqlite:///{storage}/study.db",
    ).trials


@pytest.fixture
def wide(tmp_path):
    (tmp_path / "space.yaml").write_text(WIDE)
    return tmp_path / "space.yaml"


# `emotion` and `intermediate` have the space and the fit of `baseline`.
@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"emotion", "intermediate"}))
def test_a_search_starts_at_the_defaults_and_its_yaml_retrains_the_winner(
    trained, quick, tmp_path, method
):
    found = hmc_emotion.search(method, output_dir=tmp_path / "search", trials=2, **quick(method))
    assert found.trials[0].value == trained(method).metrics["validation"]["macro_f1"]
    complete = [trial.value for trial in found.trials if trial.state == TrialState.COMPLETE]
    assert found.best.metrics["validation"]["macro_f1"] == pytest.approx(max(complete))
    assert all(
        (tmp_path / "search" / name).stat().st_size
        for name in ("history.png", "importance.png", "study.db")
    )
    again = hmc_emotion.train(
        method, output_dir=tmp_path / "again", config=tmp_path / "search/best.yaml"
    )
    assert again.metrics["run"]["fingerprints"] == found.best.metrics["run"]["fingerprints"]


def test_the_papers_space_reaches_the_model_and_test_posts_are_scored_once(
    quick, tmp_path, monkeypatch
):
    settings, models, scored = quick("multitask", learning_rate=None, num_train_epochs=1), [], []
    tokenize = TorchClassifier.tokenize

    def watched(classifier, texts):
        models.append((classifier.model.dropout.p, classifier.model.config.emotion_weight))
        scored.extend(texts)
        return tokenize(classifier, texts)

    monkeypatch.setattr(TorchClassifier, "tokenize", watched)
    for _ in range(2):  # the second time there is nothing to do
        found = hmc_emotion.search(
            "multitask", output_dir=tmp_path, trials=4, space="paper", **settings
        )
    assert list(dict.fromkeys(models))[1:4] == [
        (trial.params["dropout"], trial.params["emotion_weight"]) for trial in found.trials[1:]
    ]
    assert {trial.params["per_device_train_batch_size"] for trial in found.trials[1:]} <= {
        32,
        64,
        128,
    }
    assert {scored.count(text) for text in prepare("multitask", settings).splits.test.texts} == {1}


def test_failures_are_recorded_and_nothing_piles_up_over_thirty_trials(
    quick, tmp_path, monkeypatch
):
    train, live_models = Worker.train, []

    def sometimes_too_big(worker, number, *arguments, **options):
        live_models.append(
            sum(issubclass(type(each), PreTrainedModel) for each in gc.get_objects())
        )
        if number == 2:
            torch.empty(2**60, dtype=torch.uint8)
        if number == 3:  # as on Windows
            raise RuntimeError(
                "DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes."
            )
        return train(worker, number, *arguments, **options)

    monkeypatch.setattr(Worker, "train", sometimes_too_big)
    space = {"learning_rate": [1e-7, 1e-2, 1e20]}
    found = hmc_emotion.search(
        "baseline", output_dir=tmp_path, trials=30, space=space, **quick(num_train_epochs=2)
    )
    assert len(found.trials) == 30
    assert {trial.user_attrs.get("failure") for trial in found.trials} == {
        None,
        "diverged",
        "out of memory",
    }
    assert TrialState.PRUNED in {trial.state for trial in found.trials}
    assert max(live_models[2:]) <= live_models[1]
    assert len(list(tmp_path.rglob("*.safetensors"))) == 1


def test_a_search_killed_and_interrupted_ends_with_exactly_its_total(
    quick, wide, tmp_path, cli, monkeypatch
):
    words = ["search", "baseline", *flags(quick(output_dir=tmp_path / "out", trials=7, space=wide))]

    def is_running():
        if not (tmp_path / "out/.locks").exists():  # so no trial has finished
            return False
        trials = stored_trials(tmp_path / "out")
        return any(t.state == TrialState.RUNNING and "overrides" in t.user_attrs for t in trials)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    kill_when([*COMMAND, *words], is_running)
    with monkeypatch.context() as patch:
        patch.setattr(Worker, "train", interrupt)
        cli(*words, code=130)
    monkeypatch.setattr("hmc_emotion.experiments.shared_study._GRACE_SECONDS", 3)
    cli(*words)
    trials = stored_trials(tmp_path / "out")
    rates = [trial.params["learning_rate"] for trial in trials if trial.state != TrialState.FAIL]
    assert len(rates) == len(set(rates)) == 7
    failed = [trial.params["learning_rate"] for trial in trials if trial.state == TrialState.FAIL]
    assert failed
    assert set(failed) < set(rates)
    assert hmc_emotion.load(tmp_path / "out/best").labels
    assert "differs in dropout" in cli(*words, "--dropout", 0.4, code=2).err


@pytest.fixture
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    programs = programs or (shutil.which("pg_ctl") and Path(shutil.which("pg_ctl")).parent)
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            subprocess.run(
                [programs / program, "-D", "data", *words],
                cwd=folder,
                user=user,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        port = free_port()
        run(
            "initdb",
            "--username=tuner",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        )
        run(
            "pg_ctl",
            "--wait",
            "--log=log",
            f"--options=-p {port} -h 127.0.0.1 -k {folder}",
            "start",
        )
        yield f"postgresql+psycopg://tuner:{PASSWORD}@127.0.0.1:{port}/postgres"
        run("pg_ctl", "--mode=immediate", "stop")


def test_two_workers_share_a_study_in_postgresql(quick, wide, tmp_path, postgres, cli):
    words = [
        "search",
        "baseline",
        *flags(quick(output_dir=tmp_path / "out", trials=12, space=wide)),
    ]
    workers = [
        subprocess.Popen(
            [*COMMAND, *words, "--storage", postgres.replace("+psycopg", "")],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for _ in range(2)
    ]
    logs = [worker.communicate(timeout=300)[0] for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0], logs
    shares = [log.count(" of 12: ") for log in logs]
    assert sum(shares) == sum("surplus" not in t.user_attrs for t in stored_trials(postgres)) == 12
    assert min(shares) > 0
    assert "again" not in "".join(logs)

    refused = cli(*words, "--storage", postgres.replace("tuner", "nobody"), code=2).err
    assert "authentication failed" in refused
    saved = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert PASSWORD.encode() not in saved + "".join([*logs, refused]).encode()


def test_the_recipe_prunes_and_finishes_in_two_processes(quick, wide, tmp_path):
    in_two_processes(
        "recipes/search.py",
        "multitask",
        *flags(quick("multitask", output_dir=tmp_path / "out", trials=7, space=wide)),
    )
    trials = stored_trials(tmp_path / "out")
    assert (len(trials), {trial.state for trial in trials}) == (
        7,
        {TrialState.COMPLETE, TrialState.PRUNED},
    )
    assert hmc_emotion.load(tmp_path / "out/best").emotion_labels


def test_only_the_winner_is_pushed(quick, hub, tmp_path):
    hmc_emotion.search(
        "baseline", output_dir=tmp_path / "flu", trials=2, push_to_hub=True, **quick()
    )
    repo = hub.repositories["tester/flu"]
    assert (len(repo.commits), repo.files["model.safetensors"]) == (
        2,
        (tmp_path / "flu/best/model.safetensors").read_bytes(),
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"space": {"split_seed": [1, 2]}}, "split_seed cannot be searched"),
        ({"space": {"emotion_weight": [0.1]}}, "cannot be searched for baseline"),
        ({"space": {"learnig_rate": [0.1]}}, "Did you mean --learning_rate"),
        ({"space": {"dropout": {"low": 0, "high": 2}}}, "dropout cannot be 2"),
        ({"space": {"dropout": 0.1}}, "list of choices"),
        ({"space": "absent.yaml"}, "no such file"),
        ({"storage": f"postgresql://a:b@{PASSWORD}@127.0.0.1/c"}, "%40"),
        ({"trials": 0}, "at least 1"),
    ],
)
def test_a_wrong_search_is_refused_before_it_starts(quick, tmp_path, arguments, message):
    with pytest.raises(UserError, match=message) as refusal:
        hmc_emotion.search("baseline", output_dir=tmp_path / "out", **quick(), **arguments)
    assert PASSWORD not in str(refusal.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("method", ["fusion", "multitask"])
def test_the_stock_hyperparameter_search_works_with_our_models(trained, tmp_path, method):
    folder, dropouts = trained(method).output_dir, []
    tokenizer = AutoTokenizer.from_pretrained(folder)
    posts = (
        datasets.Dataset.from_pandas(health_posts(48))
        .class_encode_column("label")
        .map(lambda row: tokenizer(row["text"]))
    )

    def model_init(trial):
        dropout = trial.suggest_float("classifier_dropout", 0, 0.5) if trial else 0.1
        model = AutoModelForSequenceClassification.from_pretrained(
            folder, classifier_dropout=dropout
        )
        dropouts.append(model.dropout.p)
        return model

    args = TrainingArguments(
        tmp_path, num_train_epochs=1, eval_strategy="epoch", save_strategy="no", use_cpu=True
    )
    trainer = Trainer(
        model_init=model_init,
        args=args,
        train_dataset=posts,
        eval_dataset=posts,
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    best = trainer.hyperparameter_search(
        hp_space=lambda trial: {
            "learning_rate": trial.suggest_float("learning_rate", 1e-5, 1e-4, log=True)
        },
        compute_objective=lambda metrics: metrics["eval_macro_f1"],
        direction="maximize",
        n_trials=2,
    )
    assert best.objective > 0.8
    assert best.hyperparameters["classifier_dropout"] in dropouts[1:]
