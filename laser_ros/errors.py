"""The error that users see."""


class LaserRosError(Exception):
    """Bad input. The message is one line that names the cause and the cure."""


def one_line(error: BaseException) -> str:
    """What a library's exception says, fit to be quoted in a `LaserRosError`."""
    return " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__
