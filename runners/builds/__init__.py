"""Checkouts, builds and their cache: what makes a commit runnable."""
