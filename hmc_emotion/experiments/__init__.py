"""Searches, comparisons and their reports."""
