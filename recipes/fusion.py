"""A health encoder and an emotion-trained encoder, joined in one linear layer.

Takes the flags of `hmc-emotion train`. Without --data, it runs on the bundled demo sample.

    accelerate launch recipes/fusion.py --data flu2013 --freeze_emotion_encoder
"""

from hmc_emotion.cli.main import run_recipe

if __name__ == "__main__":
    raise SystemExit(run_recipe("fusion"))
