"""Scoring, statistics and verdicts, as pure functions."""
