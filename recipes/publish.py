"""Train each model of `model_cards/` again, and push it as NAMESPACE/its-folder's-name.

Each gets a new card, with the scores of its new weights. After a kill or a failed upload, run the
same command: an unfinished model resumes, and a finished one is only pushed.

    python recipes/publish.py --namespace your-organisation
"""

import argparse
from pathlib import Path

from hmc_emotion.cli.main import main
from hmc_emotion.model_folder import METRICS, SETTINGS
from hmc_emotion.options import read_yaml


def is_trained(config: Path, folder: Path) -> bool:
    """Whether `folder` holds a finished run with this card's settings."""
    if not (folder / METRICS).exists():
        return False
    asked = read_yaml(config)
    asked.pop("recorded", None)
    return asked.items() <= read_yaml(folder / SETTINGS).items()


def publish(config: Path, folder: Path, repository: str, public: bool) -> int:
    words: list[object]
    if is_trained(config, folder):
        words = ["push", folder, repository]
    else:
        words = ["train", read_yaml(config)["method"], "--config", config, "--output_dir", folder]
        words += ["--push_to_hub", "--hub_model_id", repository]
    return main([*map(str, words), *(["--public"] if public else [])])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--namespace", required=True, help="your user or organisation on the Hub")
    parser.add_argument("--public", action="store_true", help="repositories are private otherwise")
    parser.add_argument("--cards", type=Path, default=Path(__file__).parents[1] / "model_cards")
    parser.add_argument("--output_dir", type=Path, default=Path("runs/published"))
    args = parser.parse_args()

    configs = sorted(args.cards.glob(f"*/{SETTINGS}"))
    if not configs:
        parser.error(f"no folder in {args.cards} has a {SETTINGS}")
    refused = []
    for config in configs:
        name = config.parent.name
        exit_code = publish(config, args.output_dir / name, f"{args.namespace}/{name}", args.public)
        if exit_code == 2:  # such as a corpus that is not here, which the next card may not need
            refused.append(name)
        elif exit_code:
            raise SystemExit(exit_code)
    if refused:
        parser.exit(2, f"Not published, for the reasons above: {', '.join(refused)}.\n")
