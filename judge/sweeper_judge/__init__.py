"""Judges: the models that stand in for an agent and pick a tool."""
