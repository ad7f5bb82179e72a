"""Chromium and its native WebMCP, driven over CDP."""
