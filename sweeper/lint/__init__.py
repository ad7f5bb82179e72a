"""Checks the form of a page's tools and of a suite. No model is asked."""
