"""Argument parsing and printing. The commands import what they need only when they run."""
