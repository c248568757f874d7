"""Work that follows a delivery: features, the workers that run their jobs, and writes that are safe to repeat."""
