"""Errors whose message is all that a user needs; the command line prints them without a traceback."""


class InputError(ValueError):
    """A file, tensor or setting that cannot be used. The message names it and the cause."""


class SimulatorError(RuntimeError):
    """A simulator crashed, hung or gave up. The message names the input."""
