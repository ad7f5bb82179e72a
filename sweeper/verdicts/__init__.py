"""What the trials of a run amount to."""
