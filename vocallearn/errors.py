"""Errors whose message is all that a user needs; the command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

checking_values = ContextVar("checking_values", default=True)


class InputError(ValueError):
    """A file, tensor or setting that cannot be used. The message names it and the cause."""


class SimulatorError(RuntimeError):
    """A simulator crashed, hung or gave up. The message names the input."""


@contextmanager
def unchecked_values() -> Iterator[None]:
    """For a loop on values that are known to be valid. To look at them, the host would wait for a GPU."""
    token = checking_values.set(False)
    try:
        yield
    finally:
        checking_values.reset(token)
