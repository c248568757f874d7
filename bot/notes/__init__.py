"""Release notes: labelling pull requests, learning from history, and drafting."""
