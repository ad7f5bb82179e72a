"""The command line: the only code that prints or picks an exit code."""
