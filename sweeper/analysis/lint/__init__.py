"""Checks the form of a page's tools and of a suite. No model is asked."""

from sweeper.analysis.lint.tools import form_score

__all__ = ["form_score"]
