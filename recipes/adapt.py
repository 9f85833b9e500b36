"""A new head on the ready model, from few labels.

Takes the flags of `hmc-emotion train`. Without --data, it runs on the bundled demo sample.

    python recipes/adapt.py --data labelled.csv
"""

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    raise SystemExit(run_recipe("adapt"))
