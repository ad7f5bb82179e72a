"""Plays a trial into a transcript, scores the transcript, and records both."""
