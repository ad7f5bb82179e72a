"""Declares the settings, merges their layers, and resolves the experiment."""
