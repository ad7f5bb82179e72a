"""Reads results, what the browser saw, and checks. Pure, like the scorer that uses it."""
