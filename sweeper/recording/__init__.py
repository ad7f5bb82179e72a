"""What each call did when it was recorded, and how a later call differs from that."""
