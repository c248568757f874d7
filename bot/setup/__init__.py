"""Registering the App, and checking an installation of it."""
