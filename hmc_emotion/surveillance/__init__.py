"""From predictions to surveillance: corrected shares over time."""
