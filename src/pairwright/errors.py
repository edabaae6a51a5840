"""The one exception that users are meant to see."""


class PairwrightError(Exception):
    """A mistake that the user can mend. The message says what is wrong, where, and how to fix it."""
