"""The pages that `serve` shows."""
