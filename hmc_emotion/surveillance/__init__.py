"""From predictions to surveillance: corrected shares over time, and a page to try a model."""
