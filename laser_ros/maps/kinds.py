"""What a map shows of the furniture, as read from the map itself."""

from enum import IntEnum


class MapKind(IntEnum):
    """The network predicts a view's rays once for each."""

    ANY = 0
    """It may be any of the others."""
    SLICE = 1
    """A lidar's: what is at one height, such as a table's legs."""
    BAND = 2
    """A depth camera's, or one drawn by hand: all that is in the robot's way."""
    PLAN = 3
    """Bare walls."""
