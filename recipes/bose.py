"""Bag of Sub-Emotions, on single posts or on users' histories.

Takes the flags of `hmc-emotion train`. Without --data, it runs on the bundled demo sample.

    python recipes/bose.py --data cssrs500
"""

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    raise SystemExit(run_recipe("bose"))
