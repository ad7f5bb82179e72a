"""Text on its way out: made safe, and laid out once for every output."""
