"""The page as a trial meets it in Chromium."""
