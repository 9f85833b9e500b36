"""An encoder with a softmax head.

Takes the flags of `hmc-emotion train`. Without --data, it runs on the bundled demo sample.

    accelerate launch recipes/baseline.py --data rhmd2022
"""

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    raise SystemExit(run_recipe("baseline"))
