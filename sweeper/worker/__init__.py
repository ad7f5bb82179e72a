"""One session: a process with its own browser and judge connections."""
