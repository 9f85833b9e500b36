"""Settings, the one Trainer, and a small definition of each method."""
