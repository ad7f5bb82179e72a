"""`sweeper tune`: better wordings, chosen on one half of a suite and proved on the other."""
