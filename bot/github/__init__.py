"""The GitHub client: authentication, retries, and writes that are safe to repeat."""
