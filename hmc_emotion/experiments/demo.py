"""The demo: a fusion model from the bundled sample."""

import math
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from hmc_emotion.methods import prepare
from hmc_emotion.notices import muted, notice, progress
from hmc_emotion.run_record import RunRecord
from hmc_emotion.training.method import Method
from hmc_emotion.training.run import run

_SETTINGS = {"data": "demo", "emotion_data": "demo_emotions", "num_train_epochs": 5}
DEMO_POSTS = (
    "my flu is back and I can barely get out of bed",
    "Mum's been in hospital since her stroke and I'm so scared",
    "Bieber fever has hit the whole school",
    "nearly had a heart attack when I saw my phone bill",
    "New study links poor sleep to a higher risk of stroke",
)


class _Advance(TrainerCallback):
    def __init__(self, bar: Any) -> None:
        self.bar = bar

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.bar.update()


def demo_model(output_dir: str | Path) -> Path:
    """Train the model, unless the folder already holds it."""
    folder = Path(output_dir)
    if _SETTINGS.items() <= RunRecord.read(folder).settings.items():
        notice(f"Reusing the demo model in {folder}.")
        return folder
    notice("Training on a small, model-written sample: it shows the tool, not its accuracy.")
    with muted():
        job = prepare("fusion", _SETTINGS | {"output_dir": folder})
        stages = [*job.stages, job]
        with progress("Training", sum(map(_steps, stages)), "step") as bar:
            for stage in stages:
                stage.trainer["disable_tqdm"] = True
                stage.callbacks.append(_Advance(bar))
            return run(job).output_dir


def _steps(job: Method) -> int:
    batches = math.ceil(len(job.splits.train) / job.trainer["per_device_train_batch_size"])
    return int(batches * job.trainer["num_train_epochs"])
