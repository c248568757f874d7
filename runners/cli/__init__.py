"""The commands that work on code."""
