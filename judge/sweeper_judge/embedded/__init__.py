"""The embedded judge: a real model, served on loopback by a child process."""
