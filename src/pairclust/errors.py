"""The one error that users are meant to see."""


class InputError(ValueError):
    """The input or a setting cannot be used. The message says why, and what to change."""
