"""Running a benchmark once and reading what it gave."""
