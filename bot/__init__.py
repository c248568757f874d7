"""The server: everything that talks to GitHub or the database. It never runs a repository's code."""
