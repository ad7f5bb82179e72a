"""Decides what a trial amounts to. Nothing here reaches a browser, a model or a file."""
