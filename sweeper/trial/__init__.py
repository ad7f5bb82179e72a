"""The stages of one trial and their deadlines."""
