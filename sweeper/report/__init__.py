"""Renders a run's numbers for people and for other programs."""
