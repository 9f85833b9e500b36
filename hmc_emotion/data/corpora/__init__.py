"""Data that is known by name, or has a layout of its own."""
