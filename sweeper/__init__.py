"""Measure whether an AI agent really calls the WebMCP tools on a page."""
