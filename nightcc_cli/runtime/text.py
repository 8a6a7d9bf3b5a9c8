"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """Control characters and undecodable bytes, as file names may hold, are shown as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))
