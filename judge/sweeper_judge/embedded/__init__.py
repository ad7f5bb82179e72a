"""The embedded judge: a small real model, served on loopback by a child process."""
