"""The one error that is the caller's to mend."""


class InputError(Exception):
    """Input that cannot be used. The message names the cause and what to do; the command line exits with 2."""
