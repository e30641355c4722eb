"""Users' text on its way to a terminal."""


def printable(text: object) -> str:
    r"""The text with its control characters spelled out, so that it cannot steer a terminal.

    >>> print(printable("red\x1b[2J\n"))
    red\x1b[2J\n
    """
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
