"""Bounds on one split value, and on the work that one write's split values may take together."""

MAX_CHARACTERS = 3 * 2**20
"""The most that the API server takes in one request."""
MAX_DEPTH = 100
MAX_VALUES = 200_000
"""This counts keys, scalars, maps and lists, and is enough for a ConfigMap full of ordinary YAML."""
MAX_ALIASED = 1_000_000
"""How many characters a document's aliases and tags may stand for, in all."""
MAX_PARTS = 25_000
MAX_PATH_CHARACTERS = 2_500_000
"""This bounds all parts' paths together. Each is hashed, so one long key above many parts is costly."""
MAX_STEPS = 500_000
"""A step takes about as long as one event of the YAML parser."""
STEPS_A_CHANGE = 12
"""This pays for judging, recording and reporting one part that a write changes."""

TOO_DEEP = f"it nests deeper than {MAX_DEPTH} levels"
TOO_MANY_VALUES = f"it holds more than {MAX_VALUES:,} values"
TOO_MANY_CHARACTERS = f"it has more than {MAX_CHARACTERS:,} characters"


class UnreadableError(Exception):
    """Why a string is not a usable document. The message never quotes the string, which may be secret."""


class TooLargeError(UnreadableError):
    """The value passes a limit."""


class OverBudgetError(TooLargeError):
    """The write has used up its budget. The value itself may be fine, and another write may find its parts."""


class Budget:
    """The work that is left for one write. It is counted and not timed, so that every replica decides alike."""

    def __init__(self) -> None:
        self.steps = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OverBudgetError("this write's split values are too large to merge in time")
