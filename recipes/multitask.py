"""One encoder with a health head and an emotion head: loss = health + λ * emotion.

Takes the flags of `hmc-emotion train`. Without --data, it runs on the bundled demo sample.

    accelerate launch recipes/multitask.py --data flu2013 --emotion_weight 0.3
"""

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    raise SystemExit(run_recipe("multitask"))
