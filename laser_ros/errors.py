"""The error that users see."""


class LaserRosError(Exception):
    """Bad input. The message is one line that names the cause and the cure."""
