"""The failure that users are meant to read."""


class NightccError(Exception):
    """A file or setting that cannot be used. The message names the cause and, where there is one, the way out."""
