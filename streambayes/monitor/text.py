"""Users' text, and figures, for a terminal."""


def plain(text: object) -> str:
    """Spells out whatever a terminal would obey rather than show, such as an escape or a change of direction."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
