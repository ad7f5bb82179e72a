"""Runs the site under test: `--start` and `--reset`."""
