import gc
import os
from functools import cache
from pathlib import Path

# Tiny models gain nothing from threads, and tests run side by side.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"

import pytest
from hypothesis import HealthCheck, settings
from support import encoders, histories
from support.hub import TOKEN, Hub
from support.servers import serving

import hmc_emotion
from hmc_emotion.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["HMC_EMOTION_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module", autouse=True)
def cheap_garbage_collection():
    """The Trainer collects twice a run, and walking all imported libraries outlasts a tiny run."""
    import hmc_emotion.experiments.compare  # noqa: F401

    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()  # or triton reports its frozen objects as leaks at exit


@pytest.fixture
def real_data():
    if not os.environ.get("HMC_EMOTION_DATA"):
        pytest.skip("HMC_EMOTION_DATA does not point to the corpora")
    return Path(os.environ["HMC_EMOTION_DATA"])


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny encoder of an architecture."""
    return cache(
        lambda name="bert": encoders.save_tiny_encoder(tmp_path_factory.mktemp(name), name)
    )


@pytest.fixture(scope="session")
def health_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "posts.csv"
    encoders.health_posts().to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def emotion_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "feelings.csv"
    encoders.emotion_posts().to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def lexicon(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "emolex.txt"
    path.write_text(histories.lexicon_text())
    return path


@pytest.fixture(scope="session")
def users_jsonl(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "users.jsonl"
    histories.users().to_json(path, orient="records", lines=True)
    return path


@pytest.fixture(scope="session")
def risk_model(quick, users_jsonl, tmp_path_factory):
    """The folder of a method's model of users."""
    return cache(
        lambda method="bose": (
            hmc_emotion.train(
                method,
                output_dir=tmp_path_factory.mktemp("risk"),
                **quick(method, data=users_jsonl),
            ).output_dir
        )
    )


@pytest.fixture(scope="session")
def quick(tiny, health_csv, emotion_csv, lexicon):
    """Settings with which a method learns the made-up posts in a second or two."""

    def settings_for(method="baseline", **overrides):
        values = {"encoder": tiny(), "learning_rate": 6e-3, "num_train_epochs": 4, "bf16": False}
        values |= {
            "head_rate_factor": 3,
            "data": emotion_csv if method == "emotion" else health_csv,
        }
        if method in ("intermediate", "fusion", "multitask"):
            values |= {"emotion_data": emotion_csv}
        if method == "features":
            values = {
                "encoder": tiny(),
                "data": health_csv,
                "features": "embeddings,concepts,tfidf",
            }
        if method == "adapt":
            values = {"encoder": tiny(), "data": health_csv}
        if method == "bose":
            values = {"encoder": tiny(), "data": health_csv, "lexicon": lexicon}
        if method in ("intermediate", "fusion"):
            values |= {"emotion_epochs": 1}
        return {name: value for name, value in (values | overrides).items() if value is not None}

    return settings_for


@pytest.fixture(scope="session")
def trained(quick, tmp_path_factory):
    """A finished run of a method, shared between tests: copy it before changing it."""
    return cache(
        lambda method="baseline": hmc_emotion.train(
            method, output_dir=tmp_path_factory.mktemp(method), **quick(method)
        )
    )


@pytest.fixture
def cli(capsys):
    """Run the command in this process, check its exit code, and return what it printed."""

    def run(*words, code=0):
        capsys.readouterr()
        exit_code = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert exit_code == code, printed.err
        return printed

    return run


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A stand-in Hub, which this process and its children talk to, logged in."""
    from huggingface_hub import constants

    stand_in = Hub()
    with serving(stand_in.handler()) as stand_in.url:
        template = stand_in.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        for constant, variable, value in (
            ("ENDPOINT", "HF_ENDPOINT", stand_in.url),
            ("HF_HUB_CACHE", "HF_HUB_CACHE", str(tmp_path / "hub-cache")),
            ("HF_TOKEN_PATH", "HF_TOKEN_PATH", str(tmp_path / "no-token")),
            ("HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_XET", "1"),
        ):
            monkeypatch.setattr(constants, constant, value)
            monkeypatch.setenv(variable, value)
        monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield stand_in
