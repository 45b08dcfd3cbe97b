"""Fits Python to the sandbox. Scripts have no need of it."""
