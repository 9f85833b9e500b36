"""A multi-label emotion model, to use by itself or as --emotion_model.

Takes the flags of `hmc-emotion train`. Without --data, it runs on the bundled demo sample.

    accelerate launch recipes/emotion.py --data goemotions --emotions negative
"""

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    raise SystemExit(run_recipe("emotion"))
