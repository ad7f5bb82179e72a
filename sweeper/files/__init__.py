"""Reads the files that people write, and names the place of a mistake in one."""
