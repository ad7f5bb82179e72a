"""What `sweeper init` writes."""
