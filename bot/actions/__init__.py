"""`dispatch: actions`: a bisection is carried out by runs of the shipped workflow, on self-hosted runners."""
