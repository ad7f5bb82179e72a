"""The run folder: journals, manifests and the lock."""
