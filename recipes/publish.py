"""Train each model of `model_cards/` again, and push it as NAMESPACE/its-folder's-name.

Each gets a new card, with the scores of its new weights. After a kill or a failed upload, run the
same command: an unfinished model resumes, and a finished one is only pushed.

    python recipes/publish.py --namespace your-organisation
"""

import argparse
import sys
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


def publish(config: Path, folder: Path, repository: str, public: bool, overwrite: bool) -> int:
    words: list[object]
    if is_trained(config, folder):
        words = ["push", folder, repository]
    else:
        words = ["train", read_yaml(config)["method"], "--config", config, "--output_dir", folder]
        words += ["--push_to_hub", "--hub_model_id", repository]
        words += ["--overwrite_output_dir"] if overwrite else []
    return main([*map(str, words), *(["--public"] if public else [])])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--namespace", required=True, help="your user or organisation on the Hub")
    parser.add_argument("--public", action="store_true", help="repositories are private otherwise")
    parser.add_argument(
        "--cards",
        type=Path,
        default=Path(__file__).parents[1] / "model_cards",
        help="holds a folder with a run.yaml for each model (default: model_cards)",
    )
    parser.add_argument(
        "--output_dir", type=Path, default="runs/published", help="default: %(default)s"
    )
    parser.add_argument(
        "--overwrite_output_dir",
        action="store_true",
        help="train a model again if its card's settings have changed",
    )
    args = parser.parse_args()

    configs = sorted(args.cards.glob(f"*/{SETTINGS}"))
    if not configs:
        parser.error(f"no folder in {args.cards} has a {SETTINGS}")
    refused = []
    for config in configs:
        name = config.parent.name
        folder, repository = args.output_dir / name, f"{args.namespace}/{name}"
        print(f"Publishing {repository}", file=sys.stderr)
        exit_code = publish(config, folder, repository, args.public, args.overwrite_output_dir)
        if exit_code == 2:  # such as a corpus that is not here, which the next card may not need
            refused.append(name)
        elif exit_code:
            raise SystemExit(exit_code)
    if refused:
        parser.exit(2, f"Not published, for the reasons above: {', '.join(refused)}.\n")
