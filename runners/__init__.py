"""What works on code: the search, git history, builds, measurements, API surface and the agent."""
