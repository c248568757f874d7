"""Git history: mirrors, refs, and the line of commits that a search walks."""
