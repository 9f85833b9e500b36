import hashlib
import json
import os
import shutil
import sys
from contextlib import chdir

import datasets
import numpy as np
import pytest
from support.commands import flags, run_script, succeed
from support.encoders import health_posts
from support.hub import READ_TOKEN, TOKEN, Repository
from transformers import AutoModelForSequenceClassification, AutoTokenizer, TrainingArguments

import hmc_emotion
from hmc_emotion import FusionForSequenceClassification, HealthTrainer, MultiTaskBert, UserError

REPO = "tester/flu"
POSTS = ["@doctor my flu is back 🤒 https://t.co/doctor", "u/experts study " * 20]

# Runs each card's example, then labels POSTS, in a process that cannot import our package.
WITHOUT_OUR_PACKAGE = """
import contextlib, io, json, re, sys
sys.modules["hmc_emotion"] = None
from huggingface_hub import ModelCard
answers = {}
for repo in sys.argv[2:]:
    with contextlib.redirect_stdout(io.StringIO()):
        exec(re.search("```python(.*?)```", ModelCard.load(repo).text, re.S)[1])
    rows = classify(json.loads(sys.argv[1]), truncation=True, top_k=None)
    rows = [sorted(row, key=lambda each: each["label"]) for row in rows]
    answers[repo] = [[each["score"] for each in row] for row in rows]
    classify.save_pretrained(repo)
print(json.dumps(answers))
"""


@pytest.fixture(autouse=True)
def no_waiting_between_retries(monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained().output_dir, tmp_path / "model")


def test_published_models_load_in_every_way_with_equal_probabilities(hub, trained, tmp_path):
    classes = {
        "baseline": None,
        "emotion": None,
        "fusion": FusionForSequenceClassification,
        "multitask": MultiTaskBert,
    }
    repos = {method: f"tester/{method}" for method in classes}
    for method, repo in repos.items():
        hmc_emotion.push(trained(method).output_dir, repo)
    outside = succeed(
        [sys.executable, "-c", WITHOUT_OUR_PACKAGE, json.dumps(POSTS), *repos.values()],
        cwd=tmp_path,
    )

    for method, repo in repos.items():
        expected = hmc_emotion.load(trained(method).output_dir).predict_proba(POSTS)
        answers = [json.loads(outside.stdout)[repo], hmc_emotion.load(repo).predict_proba(POSTS)]
        hmc_emotion.push(tmp_path / repo, f"{repo}-again")  # as the outside process saved it
        answers.append(hmc_emotion.load(f"{repo}-again").predict_proba(POSTS))
        snapshot = hmc_emotion.load(repo).folder
        inputs = AutoTokenizer.from_pretrained(snapshot)(
            POSTS, padding=True, truncation=True, return_tensors="pt"
        )
        for loader in filter(None, [classes[method], AutoModelForSequenceClassification]):
            logits = loader.from_pretrained(repo)(**inputs).logits.detach()
            answers.append(logits.sigmoid() if method == "emotion" else logits.softmax(-1))
        for answer in answers:
            np.testing.assert_allclose(answer, expected, atol=1e-4)
        assert any(name.endswith(".py") for name in hub.repositories[repo].files) == bool(
            classes[method]
        )
    assert str(tmp_path).encode() not in b"".join(
        b"".join(repo.files.values()) for repo in hub.repositories.values()
    )


def test_training_pushes_once_and_nothing_private_leaves(hub, quick, tmp_path, cli, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    frame = health_posts()
    frame.assign(text=frame["text"] + " zqmarkerzq").to_csv(tmp_path / "secret.csv")
    settings = quick(
        "fusion",
        data=tmp_path / "secret.csv",
        output_dir=tmp_path / "out",
        hub_model_id=REPO,
        hub_token=TOKEN,
    )
    printed = cli("train", "fusion", "--push_to_hub", *flags(settings))

    repo = hub.repositories[REPO]
    assert repo.private
    assert len(repo.commits) == 2  # the empty repository, then ours
    assert set(repo.files) == {
        *("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"),
        *("configuration_fusion.py", "modeling_fusion.py", "modeling_common.py"),
        *("README.md", "metrics.json", "confusion_matrix.png"),
    }
    uploaded = hub.received + b"".join(repo.files.values())
    kept = b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    for secret in (b"zqmarkerzq", TOKEN.encode()):
        assert secret not in uploaded + kept + (printed.out + printed.err).encode()
    assert str(tmp_path.parent).encode() not in uploaded
    assert (
        json.loads((tmp_path / "out/split_hashes.json").read_text())["train"][0].encode()
        not in uploaded
    )


@pytest.mark.parametrize(
    ("token", "repo", "message"),
    [
        ("hf_wrong", REPO, "401"),
        (READ_TOKEN, REPO, "403"),
        (READ_TOKEN, "tester/there", "403"),
        ("", REPO, "needs a Hub token"),
        (TOKEN, "a/b/c", "Not a repository name"),
        (TOKEN, "tester/open", "is public"),
    ],
)
def test_the_destination_is_checked_before_training(
    hub, quick, tmp_path, monkeypatch, token, repo, message
):
    hub.repositories |= {
        "tester/there": Repository(private=True),
        "tester/open": Repository(private=False),
    }
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(UserError, match=message):
        hmc_emotion.train(
            "baseline", output_dir=tmp_path / "out", push_to_hub=True, hub_model_id=repo, **quick()
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("fault", [503, "drop"])
def test_a_passing_fault_in_an_upload_is_retried(hub, model, fault):
    hub.faults["put"] = [fault]
    hmc_emotion.push(model, REPO)
    assert not hub.faults["put"]
    assert (
        hub.repositories[REPO].files["model.safetensors"]
        == (model / "model.safetensors").read_bytes()
    )


@pytest.mark.parametrize(
    ("route", "fault"),
    [
        ("create", 500),
        ("put", 503),
        ("put", "drop"),
        ("commit", 401),
        ("commit", 403),
        ("commit", 502),
        ("commit", "drop"),
    ],
)
def test_a_lasting_fault_gets_a_message_and_the_push_can_be_repeated(hub, model, cli, route, fault):
    hub.faults[route] = [fault] * 50
    assert f"repeat with `hmc-emotion push {model} {REPO}`" in cli("push", model, REPO, code=2).err
    hub.faults.clear()
    cli("push", model, REPO)
    assert len(hub.repositories[REPO].commits) == 2


def test_a_dry_run_lists_the_allowed_files_and_sends_nothing(hub, model, cli):
    for name in ("predictions.csv", "optimizer.pt", "training_args.bin", "helper.py", ".env"):
        (model / name).write_text("private")
    listed = {line.split()[0] for line in cli("push", model, REPO, "--dry_run").out.splitlines()}
    assert not hub.repositories
    cli("push", model, "flu", "--public")
    assert listed == set(hub.repositories[REPO].files)
    assert b"private" not in hub.repositories[REPO].files.values()
    assert not hub.repositories[REPO].private


def test_edits_to_a_card_survive(hub, model, trained):
    with (model / "README.md").open("a") as card:
        card.write("\nEdited here.\n")
    hmc_emotion.push(model, REPO)
    files = hub.repositories[REPO].files
    assert b"Edited here." in files["README.md"]

    hub.repositories[REPO].commits.append(
        files | {"README.md": files["README.md"] + b"Edited there.\n"}
    )
    hmc_emotion.push(model, REPO)
    assert b"Edited there." in hub.repositories[REPO].files["README.md"]
    with pytest.raises(UserError, match="edited on the Hub"):
        hmc_emotion.push(trained("fusion").output_dir, REPO)
    hmc_emotion.push(trained("fusion").output_dir, REPO, overwrite_card=True)
    assert b"`fusion`" in hub.repositories[REPO].files["README.md"]


def test_load_takes_a_revision_and_a_token_and_works_offline(hub, trained, monkeypatch, tmp_path):
    for method in ("fusion", "emotion"):
        hmc_emotion.push(trained(method).output_dir, REPO)
    assert not any(name.endswith(".py") for name in hub.repositories[REPO].files)
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match="hf auth login"):
        hmc_emotion.load(REPO)
    assert hmc_emotion.load(REPO, token=READ_TOKEN).multi_label
    assert not hmc_emotion.load(REPO, revision=f"{1:040x}", token=READ_TOKEN).multi_label
    hub.repositories.clear()
    script = f"import hmc_emotion; print(hmc_emotion.load({REPO!r}).labels[0])"
    assert (
        succeed([sys.executable, "-c", script], env=os.environ | {"HF_HUB_OFFLINE": "1"}).stdout
        == "anger\n"
    )


@pytest.mark.parametrize("method", ["baseline", "fusion", "multitask"])
def test_our_trainer_fine_tunes_further_and_pushes_by_the_same_rules(
    hub, trained, tmp_path, method
):
    folder = shutil.copytree(trained(method).output_dir, tmp_path / "model")
    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    posts = (
        datasets.Dataset.from_pandas(health_posts(24))
        .class_encode_column("label")
        .map(lambda row: tokenizer(row["text"]))
    )
    args = TrainingArguments(
        folder,
        max_steps=3,
        save_steps=1,
        use_cpu=True,
        push_to_hub=True,
        hub_model_id=REPO,
        hub_token=TOKEN,
    )
    HealthTrainer(model, args, train_dataset=posts, processing_class=tokenizer).train()

    repo = hub.repositories[REPO]
    assert (repo.private, len(repo.commits)) == (True, 2)
    assert (
        repo.files["model.safetensors"]
        != (trained(method).output_dir / "model.safetensors").read_bytes()
    )
    # The folder's scores were those of the earlier weights.
    assert "metrics.json" not in repo.files
    assert b"model-index" not in repo.files["README.md"]
    assert not any(
        TOKEN.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file()
    )
    assert hmc_emotion.load(REPO).predict(["doctor pills today"]) == ["health"]


def test_the_publishing_recipe_pushes_each_card_privately_and_trains_what_is_not_finished(
    hub, trained, tmp_path
):
    methods = ("baseline", "multitask")
    for method in methods:
        (tmp_path / "cards" / method).mkdir(parents=True)
        shutil.copy(trained(method).output_dir / "run.yaml", tmp_path / "cards" / method)
    shutil.copytree(trained("baseline").output_dir, tmp_path / "runs/published/baseline")
    with chdir(tmp_path):
        assert run_script("recipes/publish.py", "--namespace", "tester", "--cards", "cards") == 0
    assert set(hub.repositories) == {f"tester/{method}" for method in methods}
    for method in methods:
        assert hub.repositories[f"tester/{method}"].private
        np.testing.assert_allclose(
            hmc_emotion.load(f"tester/{method}").predict_proba(POSTS),
            hmc_emotion.load(trained(method).output_dir).predict_proba(POSTS),
            atol=1e-4,
        )


def test_the_publishing_recipe_refuses_a_model_of_other_settings_and_goes_on(
    hub, trained, tmp_path, capsys
):
    for name, method in (("changed", "multitask"), ("same", "baseline")):
        (tmp_path / "cards" / name).mkdir(parents=True)
        shutil.copy(trained(method).output_dir / "run.yaml", tmp_path / "cards" / name)
        shutil.copytree(trained("baseline").output_dir, tmp_path / "runs/published" / name)
    recipe = ["recipes/publish.py", "--namespace", "tester", "--cards", tmp_path / "cards"]
    recipe += ["--output_dir", tmp_path / "runs/published"]
    assert (run_script(*recipe), set(hub.repositories)) == (2, {"tester/same"})
    said = capsys.readouterr().err
    assert "already holds a finished run" in said
    assert said.endswith("Not published, for the reasons above: changed.\n")
    assert run_script(*recipe, "--overwrite_output_dir") == 0
    assert "modeling_multitask.py" in hub.repositories["tester/changed"].files


def test_a_loaded_classifier_pushes_itself(trained, hub):
    assert hmc_emotion.load(trained().output_dir).push_to_hub(REPO) == f"{hub.url}/{REPO}"
    assert hub.repositories[REPO].private
    assert hmc_emotion.load(REPO).classes_.tolist() == ["figurative", "health", "news"]


def test_a_push_deletes_only_what_an_earlier_one_wrote_and_a_dry_run_lists_it(trained, hub, cli):
    hmc_emotion.push(trained("fusion").output_dir, REPO)
    theirs = dict.fromkeys(["model-v1/model.safetensors", "model.onnx", "vocab.txt"], b"theirs")
    hub.repositories[REPO].files.update(theirs)
    listed = cli("push", trained().output_dir, REPO, "--dry_run").out
    deleted = {line.split()[0] for line in listed.splitlines() if line.endswith("deleted")}
    before = set(hub.repositories[REPO].files)
    hmc_emotion.push(trained().output_dir, REPO)
    assert "modeling_fusion.py" in deleted == before - set(hub.repositories[REPO].files)
    assert theirs.items() <= hub.repositories[REPO].files.items()


def test_another_tools_model_is_replaced_only_on_request(trained, hub):
    hub.repositories[REPO] = Repository(True, [{"config.json": b"{}", "model.safetensors": b"x"}])
    with pytest.raises(UserError, match="no push of ours"):
        hmc_emotion.push(trained().output_dir, REPO)
    hmc_emotion.push(trained().output_dir, REPO, overwrite=True)
    assert hub.repositories[REPO].files["model.safetensors"] != b"x"


@pytest.mark.parametrize(
    ("route", "status", "body", "message"),
    [
        ("commit", 400, {"error": "Tags must be short"}, "400: Tags must be short"),
        ("create", 429, {"error": "Slow down"}, "Slow down.*wait some minutes"),
        ("batch", 403, {"error": "Private storage limit reached"}, "limit reached.*Free some"),
        ("validate", 400, {"errors": [{"message": "bad licence"}]}, "bad licence.*README.md"),
    ],
)
def test_the_hubs_reason_is_shown(trained, hub, route, status, body, message):
    hub.faults[route] = [(status, body)] * 9
    with pytest.raises(UserError, match=message):
        hmc_emotion.push(trained().output_dir, REPO)


def test_a_gated_encoder_is_named_as_such(quick, hub, tmp_path):
    hub.faults["info"] = [(403, {"error": "Access is restricted"}, "GatedRepo")] * 9
    with pytest.raises(UserError, match=r"restricted.*accept its terms"):
        hmc_emotion.train("baseline", output_dir=tmp_path / "out", **quick(encoder="big/gated"))


def test_the_clients_default_upload_path_commits_the_weights(hub, model, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", False)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    hmc_emotion.push(model, REPO)
    weights = (model / "model.safetensors").read_bytes()
    assert hub.xet_bytes > len(weights) / 2 and not hub.blobs
    committed = hub.repositories[REPO].files["model.safetensors"]
    assert committed.decode() == hashlib.sha256(weights).hexdigest()
