"""Loading a model and labelling posts with it."""
