"""What the Trainer does between steps: show progress, stay resumable, and keep the best weights."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from transformers import TrainerCallback

from hmc_emotion.errors import UserError
from hmc_emotion.notices import notice, progress
from hmc_emotion.output_folder import checkpoints
from hmc_emotion.storage import replacing

# Written last, so it also marks a checkpoint as whole.
BEST_WEIGHTS = "best.safetensors"


class Progress(TrainerCallback):
    """On stderr, where the stock callbacks print dictionaries on stdout."""

    bar: Any = None

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar = progress(
            "Training", state.max_steps, "step", state.global_step, args.disable_tqdm
        )

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.update()

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if (score := kwargs["metrics"].get("eval_macro_f1")) is not None and not args.disable_tqdm:
            loss = kwargs["metrics"]["eval_loss"]
            notice(
                f"Epoch {state.epoch or 0:.3g}: validation loss {loss:.3f}, macro-F1 {score:.3f}"
            )

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if "loss" in kwargs["logs"] and not (args.disable_tqdm or args.report_to):
            notice(f"Step {state.global_step:,}: training loss {kwargs['logs']['loss']:.3f}")

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.close()


class SeedEachStep(TrainerCallback):
    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # Dropout then depends on the step alone, not on what else has drawn random numbers.
        entropy = np.random.SeedSequence([args.seed, state.global_step, args.process_index])
        # `torch.manual_seed` takes milliseconds, as it seeds every kind of accelerator.
        seed = int(entropy.generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if args.device.type != "cpu":
            torch.get_device_module(args.device).manual_seed(seed)


class SaveEachEpoch(TrainerCallback):
    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # Saved now, a checkpoint would resume past the evaluation that ends its epoch.
        if float(state.epoch).is_integer() or control.should_training_stop:
            control.should_save = False

    def on_epoch_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        control.should_save = args.save_strategy != "no"


class KeepBest(TrainerCallback):
    """Ends training on the weights with the best validation score; of equals, the lowest loss."""

    def __init__(self, enabled: bool, checkpoint: Path | None) -> None:
        self.enabled = enabled
        self.rank: list[float] = []
        self.weights: dict[str, torch.Tensor] = {}
        if checkpoint:
            self.weights = {
                name: tensor.clone()
                for name, tensor in load_file(checkpoint / BEST_WEIGHTS).items()
            }
            with safe_open(checkpoint / BEST_WEIGHTS, "pt") as file:
                self.rank = json.loads(file.metadata()["rank"])

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        metrics, name = (
            kwargs["metrics"],
            f"eval_{args.metric_for_best_model.removeprefix('eval_')}",
        )
        if name not in metrics:
            raise UserError(f"--metric_for_best_model: no metric {name}. Try macro_f1 or loss.")
        rank = [metrics[name] if args.greater_is_better else -metrics[name], -metrics["eval_loss"]]
        if self.enabled and rank > self.rank:
            self.rank, self.weights = rank, {}  # let go of the old copy first
            model = kwargs["model"]
            frozen = {name for name, each in model.named_parameters() if not each.requires_grad}
            self.weights = {
                name: value.to("cpu", copy=True)
                for name, value in model.state_dict().items()
                if name not in frozen
            }

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if torch.distributed.is_initialized():
            torch.distributed.barrier()  # until each process has written its part
        if args.should_save:
            path = Path(args.output_dir, f"checkpoint-{state.global_step}", BEST_WEIGHTS)
            with replacing(path) as scratch:
                save_file(self.weights, scratch, {"rank": json.dumps(self.rank)})

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self.weights:
            kwargs["model"].load_state_dict(self.weights, strict=False)
        self.weights = {}


class Report(TrainerCallback):
    """Tells a listener, such as a search, the number and score of each validation but the last."""

    def __init__(self, listener: Callable[[int, float], None]) -> None:
        self.listener, self.validations = listener, 0

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.validations += 1
        if state.global_step < state.max_steps:
            self.listener(self.validations, kwargs["metrics"]["eval_macro_f1"])


def last_whole_checkpoint(folder: Path) -> Path | None:
    """Removes any that a kill left half-written."""
    for path in checkpoints(folder):
        if not (path / BEST_WEIGHTS).exists():
            shutil.rmtree(path)
    return next(reversed(checkpoints(folder)), None)
