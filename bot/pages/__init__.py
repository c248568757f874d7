"""What the server shows to people and to Prometheus. See docs/pages.md."""
