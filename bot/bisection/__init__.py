"""Bisection requests, from a `/bisect` comment to the posted report."""
