"""Train each model of `model_cards/` again, and push it as NAMESPACE/its-folder's-name.

Each gets a new card, with the scores of its new weights. An unfinished run resumes. A finished one
is refused, so give a new --output_dir to publish again.

    python recipes/publish.py --namespace your-organisation
"""

import argparse
from pathlib import Path

from hmc_emotion.cli.main import main
from hmc_emotion.options import read_yaml

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--namespace", required=True, help="your user or organisation on the Hub")
    parser.add_argument("--public", action="store_true", help="repositories are private otherwise")
    parser.add_argument("--cards", type=Path, default=Path(__file__).parents[1] / "model_cards")
    parser.add_argument("--output_dir", type=Path, default=Path("runs/published"))
    args = parser.parse_args()

    configs = sorted(args.cards.glob("*/run.yaml"))
    if not configs:
        parser.error(f"no folder in {args.cards} has a run.yaml")
    for config in configs:
        name = config.parent.name
        words = ["train", read_yaml(config)["method"], "--config", config]
        words += ["--output_dir", args.output_dir / name, "--public", args.public]
        words += ["--push_to_hub", "--hub_model_id", f"{args.namespace}/{name}"]
        if exit_code := main(list(map(str, words))):
            raise SystemExit(exit_code)
