"""Intervals, exact tests and power."""
