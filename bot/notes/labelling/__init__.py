"""Keeping a pull request's labels, and the check run that explains them."""
