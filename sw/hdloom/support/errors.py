"""Errors that users can act on. The command line prints these without a traceback."""


class HdloomError(Exception):
    """Base class of hdloom's errors. The message states the cause."""


class InputError(HdloomError, ValueError):
    """A data set, file or argument is invalid."""


class MissingExtraError(HdloomError, ImportError):
    """An optional dependency is not installed."""


class ToolError(HdloomError):
    """A simulator, compiler or synthesiser is missing or has failed."""


class DeviceError(HdloomError):
    """The accelerator reported a fault, timed out or cannot be accessed."""
