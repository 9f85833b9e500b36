"""Train on emotions (or on --source_data), replace the head, then train on health posts.

Takes the flags of `hmc-emotion train`. Without --data, it runs on the bundled demo sample.

    accelerate launch recipes/intermediate.py --data flu2013 --emotion_data goemotions
"""

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    raise SystemExit(run_recipe("intermediate"))
