"""Scores, calibration and significance."""
