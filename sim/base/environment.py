"""Reads numbers from environment variables."""

import os

from .errors import InputError


def integer_variable(name: str, default: int, highest: int) -> int:
    """Returns a variable's value, from 1 to `highest`, or `default` if the variable is unset."""
    text = os.environ.get(name)
    if text and not (text.isdecimal() and 1 <= int(text) <= highest):
        raise InputError(f"{name} is '{text}'. Set it to a whole number from 1 to {highest}.")
    return int(text or default)
