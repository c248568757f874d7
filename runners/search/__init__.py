"""The search: observations in, the next step or a verdict out. It knows no git, clock or network."""
