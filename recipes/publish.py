"""Push our models as NAMESPACE/NAME: the ready ones, then each other one of `model_cards/`.

Those others are trained again, and get a new card with the scores of their new weights. After a
kill or a failed upload, run the same command: an unfinished model resumes, and a finished one is
only pushed.

    python recipes/publish.py --namespace your-organisation
"""

import argparse
import sys
from pathlib import Path

from hmc_emotion.cli.main import main
from hmc_emotion.model_folder import METRICS, READY_MODELS, SETTINGS
from hmc_emotion.options import read_yaml


def is_trained(config: Path, folder: Path) -> bool:
    """Whether `folder` holds a finished run with this card's settings."""
    if not (folder / METRICS).exists():
        return False
    asked = read_yaml(config)
    asked.pop("recorded", None)
    return asked.items() <= read_yaml(folder / SETTINGS).items()


def publish(name: str, config: Path | None, args: argparse.Namespace) -> int:
    """`config` is None for a ready model. Returns the exit code."""
    folder, repository = args.output_dir / name, f"{args.namespace}/{name}"
    words: list[object]
    if not config or is_trained(config, folder):
        words = ["push", folder if config else name, repository, *["--dry_run"] * args.dry_run]
    elif args.dry_run:
        print(f"Would train {name} into {folder}, and push it to {repository}.")
        return 0
    else:
        words = ["train", read_yaml(config)["method"], "--config", config, "--output_dir", folder]
        words += ["--push_to_hub", "--hub_model_id", repository]
        words += ["--overwrite_output_dir"] * args.overwrite_output_dir
    return main([*map(str, words), *["--public"] * args.public])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--namespace", required=True, help="your user or organisation on the Hub")
    parser.add_argument("--public", action="store_true", help="repositories are private otherwise")
    parser.add_argument("--models", nargs="+", metavar="NAME", help="only these (default: all)")
    parser.add_argument("--dry_run", action="store_true", help="train nothing and send nothing")
    parser.add_argument(
        "--cards",
        type=Path,
        help="in place of our models, those here: a folder with a run.yaml for each",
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

    cards = args.cards or Path(__file__).parents[1] / "model_cards"
    configs: dict[str, Path | None] = {} if args.cards else dict.fromkeys(READY_MODELS)
    configs |= {each.parent.name: each for each in sorted(cards.glob(f"*/{SETTINGS}"))}
    if not configs:
        parser.error(f"no folder in {cards} has a {SETTINGS}")
    for unknown in set(args.models or ()) - configs.keys():
        parser.error(f"there is no model {unknown}. Choose from: {', '.join(configs)}")
    refused = []
    for name in (name for name in configs if name in (args.models or configs)):
        print(f"{args.namespace}/{name}", file=sys.stderr)
        exit_code = publish(name, configs[name], args)
        if exit_code == 2:  # such as a corpus that is not here, which the next card may not need
            refused.append(name)
        elif exit_code:
            raise SystemExit(exit_code)
    if refused:
        parser.exit(2, f"Not published, for the reasons above: {', '.join(refused)}.\n")
