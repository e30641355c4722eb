"""The errors that are a user's to mend. Each message gives the cause, the offending value and the remedy."""


class StreambayesError(Exception):
    """A command prints this as one message, with no traceback."""


class InputError(StreambayesError, ValueError):
    """A file, message, reading or setting that cannot be used."""
