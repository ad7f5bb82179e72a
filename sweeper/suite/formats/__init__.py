"""One reader for each format of suite file."""
