import shutil
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from support.commands import COMMAND, flags, in_two_processes, kill_when, run_script
from support.encoders import save_tiny_encoder

import hmc_emotion
from hmc_emotion import UserError
from hmc_emotion.methods import METHODS, prepare
from hmc_emotion.training.callbacks import KeepBest, Progress


def weights(folder):
    return load_file(folder / "model.safetensors")


def stop_at(monkeypatch, step):
    def on_step_end(self, args, state, control, **kwargs):
        if state.global_step == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "on_step_end", on_step_end)


@pytest.mark.parametrize("method", ["baseline", "features"])
def test_whoever_may_read_the_card_may_read_the_weights(trained, method):
    assert len({path.stat().st_mode for path in trained(method).output_dir.iterdir()}) == 1


def test_emotion_flags_are_named_as_unused_beside_a_source_corpus(quick, capsys):
    given = quick(source_data="demo", emotion_epochs=2)
    assert prepare("intermediate", given).options.emotion_epochs is None
    assert "Not used by this intermediate run: --emotion_epochs" in capsys.readouterr().err


def test_after_a_kill_the_same_command_reaches_the_same_weights(quick, tmp_path, cli):
    words = [
        "train",
        "multitask",
        *flags(quick("multitask", save_steps=5, num_train_epochs=6, bf16=None)),
        "--output_dir",
    ]
    cli(*words, tmp_path / "unbroken")
    kill_when([*COMMAND, *words, tmp_path / "killed"], (tmp_path / "killed/checkpoint-20").exists)
    with pytest.raises(UserError, match="unfinished run"):
        hmc_emotion.load(tmp_path / "killed")
    assert "Resuming from" in cli(*words, tmp_path / "killed").err
    torch.testing.assert_close(
        weights(tmp_path / "killed"), weights(tmp_path / "unbroken"), atol=0, rtol=0
    )


@pytest.mark.parametrize(("architecture", "step"), [("bert", 13), ("bert", 47), ("modernbert", 17)])
def test_resuming_is_exact_at_and_between_epochs(
    quick, tiny, tmp_path, monkeypatch, architecture, step
):
    settings = quick(encoder=tiny(architecture), save_steps=4)
    hmc_emotion.train("baseline", output_dir=tmp_path / "unbroken", **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, step)
        hmc_emotion.train("baseline", output_dir=tmp_path / "stopped", **settings)
    (tmp_path / "stopped/checkpoint-999").mkdir()  # as a kill during a save leaves it
    with pytest.raises(UserError, match="differs in seed"):
        hmc_emotion.train("baseline", output_dir=tmp_path / "stopped", **settings, seed=1)
    hmc_emotion.train("baseline", output_dir=tmp_path / "stopped", **settings)
    torch.testing.assert_close(
        weights(tmp_path / "stopped"), weights(tmp_path / "unbroken"), atol=0, rtol=0
    )


def test_the_seed_decides_the_result_and_not_the_split(trained, quick, tmp_path):
    same = hmc_emotion.train("baseline", output_dir=tmp_path / "same", **quick()).metrics["run"][
        "fingerprints"
    ]
    other = hmc_emotion.train("baseline", output_dir=tmp_path / "other", **quick(seed=1)).metrics[
        "run"
    ]["fingerprints"]
    assert same == trained().metrics["run"]["fingerprints"]
    assert {name for name in same if same[name] != other[name]} == {"weights"}


def test_the_best_weights_are_kept_and_ties_go_to_the_lower_loss():
    model, keeper = torch.nn.Linear(1, 1), KeepBest(True, None)
    args = SimpleNamespace(metric_for_best_model="macro_f1", greater_is_better=True)
    for epoch, (score, loss) in enumerate(
        [(0.5, 0.1), (0.9, 0.4), (0.9, 0.3), (0.9, 0.5), (0.7, 0.2)]
    ):
        torch.nn.init.constant_(model.bias, epoch)
        keeper.on_evaluate(
            args, None, None, model=model, metrics={"eval_macro_f1": score, "eval_loss": loss}
        )
    keeper.on_train_end(args, None, None, model=model)
    assert model.bias.item() == 2


def test_a_finished_run_is_replaced_only_on_request_and_only_once_the_new_one_is_whole(
    trained, quick, tmp_path, monkeypatch
):
    folder = shutil.copytree(trained("fusion").output_dir, tmp_path / "run")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="already holds a finished run"):
        hmc_emotion.train("baseline", output_dir=folder, **quick())
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, 14)
        hmc_emotion.train("baseline", output_dir=folder, overwrite_output_dir=True, **quick())
    assert hmc_emotion.load(folder).model.config.model_type == "hmc-fusion"
    hmc_emotion.train("baseline", output_dir=folder, overwrite_output_dir=True, **quick())
    assert {path.name for path in folder.iterdir()} == {
        path.name for path in trained().output_dir.iterdir()
    } | {"notes.txt"}


def test_a_foreign_folder_is_never_used(quick, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(UserError, match="not this command's"):
        hmc_emotion.train("baseline", output_dir=tmp_path, overwrite_output_dir=True, **quick())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_diverged_run_says_so_and_saves_no_model(quick, tmp_path):
    with pytest.raises(UserError, match="diverged"):
        hmc_emotion.train("baseline", output_dir=tmp_path, **quick(learning_rate=1e20))
    assert not (tmp_path / "model.safetensors").exists()


# These two have what the others lack: a first stage, and a second kind of rows.
@pytest.mark.parametrize("method", ["intermediate", "multitask"])
def test_a_recipe_in_two_accumulating_processes_equals_one_large_batch(quick, tmp_path, method):
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    encoder = save_tiny_encoder(tmp_path / "encoder", **no_dropout)
    settings = quick(
        method,
        encoder=encoder,
        dropout=0.0,
        optim="sgd",
        learning_rate=0.05,
        max_steps=6,
        warmup_steps=0,
    )
    if method == "fusion":  # `intermediate` covers a first stage in two processes
        hmc_emotion.train(
            "emotion",
            output_dir=tmp_path / "emotion",
            **quick("emotion", encoder=encoder, max_steps=2),
        )
        settings |= {"emotion_model": tmp_path / "emotion"}
        del settings["emotion_data"], settings["emotion_epochs"]
    shared = flags(settings | {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2})
    printed = in_two_processes(f"recipes/{method}.py", *shared, "--output_dir", tmp_path / "two")
    assert printed.stdout.count("The model is in") == 1
    if method == "intermediate":
        stage = next(
            path.parent
            for path in (tmp_path.parent).glob("cache*/first_stages/*/metrics.json")
            if '"processes": 2' in path.read_text()
        )
        settings |= {"emotion_model": stage}
        del settings["emotion_data"], settings["emotion_epochs"]
    hmc_emotion.train(
        method, output_dir=tmp_path / "one", per_device_train_batch_size=16, **settings
    )
    torch.testing.assert_close(
        weights(tmp_path / "two"), weights(tmp_path / "one"), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("method", METHODS)
def test_each_method_has_a_recipe(quick, tmp_path, method):
    words = flags(quick(method, output_dir=tmp_path, max_steps=1))
    assert run_script(f"recipes/{method}.py", *words) == 0
    assert hmc_emotion.load(tmp_path).record.method == method
