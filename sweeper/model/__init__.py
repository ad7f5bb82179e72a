"""Suites, settings, plans, records, messages and errors."""
