"""The image's side of LASER: from patch tokens to a feature for each bearing."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from laser_ros.laser import geometry
from laser_ros.laser.backbone import CHANNELS, GRID, TAPS, attend
from laser_ros.laser.codebooks import DIMENSIONS, PROFILES, RANGES
from laser_ros.maps.kinds import MapKind

DEPTH_GRID = 2 * GRID[0], 2 * GRID[1]
SEARCH, FIT = 0, 1
"""The two rings. SEARCH allows for the pose grid's spacing, and FIT is for exact poses."""

_TOKEN, _PIXEL, _PLAN, _COLUMN = 192, 64, 64, 128
_RINGS = 2 * len(MapKind)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Two linear layers."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(attend(self.qkv(x), x.shape[2] // 32))
        return x + self.mlp(x)


class _Convolution(nn.Module):
    """A residual block on [batch, rows, columns, channels]."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.spread = nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation)
        self.mix = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        spread = self.spread(self.norm(x).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return x + self.mix(functional.gelu(spread))


class ImageBranch(nn.Module):
    """Lifts the picture onto a polar plan of bearings and ranges, and reads the rays off that."""

    def __init__(self) -> None:
        super().__init__()
        self.token = nn.Linear(len(TAPS) * CHANNELS, _TOKEN)
        self.token_hint = mlp(geometry.HINTS, 64, _TOKEN)
        self.token_blocks = nn.Sequential(_Attention(_TOKEN), _Attention(_TOKEN))
        self.subdivide = nn.Linear(_TOKEN, 4 * _PIXEL)
        self.pixel_hint = nn.Linear(geometry.HINTS, _PIXEL)
        self.pixel_blocks = nn.Sequential(_Convolution(_PIXEL), _Convolution(_PIXEL))
        self.depth = nn.Linear(_PIXEL, 2)
        self.pool = nn.Linear(_PIXEL, 4)
        self.column = nn.Sequential(nn.Linear(4 * _PIXEL, _COLUMN), _Attention(_COLUMN))
        self.surface, self.floor = nn.Linear(_PIXEL, _PLAN), nn.Linear(_PIXEL, _PLAN)
        self.backdrop = nn.Linear(_COLUMN, _PLAN)
        self.range_embedding = nn.Parameter(0.02 * torch.randn(RANGES, _PLAN))
        self.plan_before = nn.Sequential(_Convolution(_PLAN), _Convolution(_PLAN, 2))
        self.opacity, self.shade = nn.Linear(_PLAN, 4), nn.Linear(4, _PLAN)
        self.plan_after = nn.Sequential(_Convolution(_PLAN, 3), _Convolution(_PLAN))
        self.profiles = nn.Linear(_PLAN, _RINGS * PROFILES)
        self.rest = mlp(_COLUMN + _PLAN, 128, _RINGS * DIMENSIONS)

    def forward(self, tokens: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """Rings [batch, MapKind, 2, COLUMNS, DIMENSIONS], and depth [batch, *DEPTH_GRID, 2].

        Depth is the log of each pixel's horizontal range, and the log of its spread.
        """
        pixels = self._pixels(tokens, views)
        with torch.autocast(tokens.device.type, enabled=False):
            depth = self.depth(pixels.float())
        points = geometry.column_points(views, DEPTH_GRID[0])
        strips = _sample(pixels, points)
        pooled = self.pool(strips).softmax(dim=2).transpose(2, 3) @ strips
        columns = self.column(pooled.flatten(2))

        # Each point of a column votes at the range that its depth gives it.
        centre, spread = _sample(depth.detach(), points).unbind(dim=3)
        apart = geometry.log_ranges(RANGES, views)[:, None] - centre[:, :, None]
        votes = torch.exp(-((apart / (0.05 + spread.clamp(max=0).exp()[:, :, None])) ** 2))
        votes = votes * (points.abs().amax(dim=3) < 1)[:, :, None]
        plan = (votes / (votes.sum(dim=3, keepdim=True) + 1).sqrt()) @ self.surface(strips)
        plan = plan + _sample(self.floor(pixels), geometry.floor_points(views, RANGES))
        plan = self.plan_before(plan + self.backdrop(columns)[:, :, None] + self.range_embedding)
        # A ray stops at the first obstacle, so each range needs to know what lies before it.
        unblocked = torch.exp(-functional.softplus(self.opacity(plan) - 3).cumsum(dim=2))
        plan = self.plan_after(plan + self.shade(unblocked))

        profiles = self.profiles(plan).float()
        likeliest = (profiles[..., :1].softmax(dim=2) * plan).sum(dim=2)
        rest = self.rest(torch.cat([columns, likeliest], dim=2)).unflatten(2, (_RINGS, DIMENSIONS))
        profiles = profiles.transpose(2, 3).reshape(*rest.shape[:3], PROFILES * RANGES)
        rings = rest + functional.pad(profiles, (0, DIMENSIONS - PROFILES * RANGES))
        return 2 * rings.transpose(1, 2).unflatten(1, (len(MapKind), 2)), depth

    def _pixels(self, tokens: Tensor, views: Tensor) -> Tensor:
        """Features [batch, *DEPTH_GRID, _PIXEL]."""
        hints = self.token_hint(geometry.pixel_hints(views, *GRID).flatten(1, 2))
        tokens = self.token_blocks(self.token(tokens) + hints)
        quarters = self.subdivide(tokens).view(-1, *GRID, 2, 2, _PIXEL).transpose(2, 3)
        hints = self.pixel_hint(geometry.pixel_hints(views, *DEPTH_GRID))
        return self.pixel_blocks(quarters.reshape(-1, *DEPTH_GRID, _PIXEL) + hints)


def _sample(features: Tensor, points: Tensor) -> Tensor:
    """Features [batch, rows, columns, channels] at points [batch, m, n, 2], and zero outside."""
    sampled = functional.grid_sample(features.permute(0, 3, 1, 2), points, align_corners=False)
    return sampled.permute(0, 2, 3, 1)
