"""Finds a site's tools, and calls of them that work, by using it."""
