"""One bisection on one machine: drives the search over real builds and runs."""
