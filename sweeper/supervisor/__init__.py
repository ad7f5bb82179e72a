"""Plans, launches, watches and restarts sessions; the only writer of the journals."""
