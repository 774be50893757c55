"""How much work teaching does."""

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class Budget:
    """The defaults suit two CPU cores."""

    keyframes: int = 750
    views: int = 1400
    """Pictures in the buffer, 432 patches each: every keyframe, then augmented ones."""
    views_per_keyframe: int = 3
    """The most of those from one keyframe."""
    anchors: int = 12_000
    """The size of the head: each takes about 270 bytes."""
    batch: int = 1024
    steps: int = 1600
    rounds: int = 4
    final_cap_px: float = 12.0
    """The soft cap on the reprojection error falls from 50 px to this."""
    sam_frames: int = 40
    sam_size: int = 512
    sam_prompts: int = 12
    """The most prompts for one frame in one round."""
    adaptation_views: int = 320


class Preset(str, Enum):
    """The budgets that have names."""

    DEFAULT = "default"
    PAPER = "paper"


BUDGETS = {
    Preset.DEFAULT: Budget(),
    # 8 million patches, 20 epochs, batches of 5,120, a 4.5 MB head, and SAM on every keyframe.
    Preset.PAPER: Budget(
        keyframes=1000, views=18_520, views_per_keyframe=40,
        anchors=15_000, batch=5120, steps=31_250, final_cap_px=1.0,
        sam_frames=1000, sam_size=1024, sam_prompts=43, adaptation_views=1000,
    ),
}  # fmt: skip
