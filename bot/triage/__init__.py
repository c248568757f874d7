"""Regression issues as people write them, read into a ready `/bisect` command."""
