"""The web edge: webhooks, the runners' API and the pages."""
