"""Find good settings for a method with Optuna.

Takes the arguments of `hmc-emotion search`. Without any, it tries five settings of the baseline on
the bundled demo sample.

    accelerate launch recipes/search.py multitask --data flu2013 --trials 15
"""

import sys

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    names_method = len(sys.argv) > 1 and not sys.argv[1].startswith("-")
    method = sys.argv.pop(1) if names_method else "baseline"
    sys.argv[1:1] = ["--trials", "5"]  # a later --trials wins
    raise SystemExit(run_recipe(method, command="search"))
