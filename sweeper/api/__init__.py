"""Wires the layers into what the commands and the Python API do."""
