"""The one way in which a command of the user's is run."""
