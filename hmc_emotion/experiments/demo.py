"""The demo: a fusion model from the bundled sample."""

from pathlib import Path

from hmc_emotion.experiments.train import train
from hmc_emotion.model_folder import read_metrics
from hmc_emotion.notices import notice

_SETTINGS = {"data": "demo", "emotion_data": "demo_emotions", "num_train_epochs": 5}
DEMO_POSTS = (
    "my flu is back and I can barely get out of bed",
    "Mum's been in hospital since her stroke and I'm so scared",
    "Bieber fever has hit the whole school",
    "nearly had a heart attack when I saw my phone bill",
    "New study links poor sleep to a higher risk of stroke",
)


def demo_model(output_dir: str | Path) -> Path:
    """Train the model, unless the folder already holds it."""
    folder = Path(output_dir)
    notice(
        "The demo's posts are model-written and model-labelled: it shows the tool, "
        "not its accuracy."
    )
    if read_metrics(folder).get("run", {}).get("settings") == _SETTINGS:
        notice(f"Reusing the demo model in {folder}.")
        return folder
    return train("fusion", output_dir=folder, **_SETTINGS).output_dir  # type: ignore[arg-type]
