"""Installed as `hmc_emotion.model_cards`, so that the card template ships in the wheel."""
