"""Finds the input of a command or a public function, and hands it to its topic."""
