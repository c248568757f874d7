"""The agent that takes jobs from a server, and the protocol that it speaks."""
