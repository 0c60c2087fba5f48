"""The one network design, which the locator and both experts use at different sizes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from face3d.render.window import Window

_STRIDE = 4


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = _layer(width, width)

    def forward(self, image: Tensor) -> Tensor:
        return image + self.layer(image)


class PointNetwork(nn.Module):
    """A small U-Net. Each point attends to a few cells of a quarter-size map and reads its place from them.

    Parameters
    ----------
    window : Window
    channels : int
    widths : sequence of 4 int
        At a half, a quarter, an eighth and a sixteenth of the window's size.
    average : (K, 2 or 3) array
        The points of the average face; the network predicts as many coordinates.
    spread_mm : float
        How far from those a point is expected to lie.
    """

    moments: Tensor
    average: Tensor
    prior: Tensor

    def __init__(
        self, window: Window, channels: int, widths: Sequence[int], average: np.ndarray, spread_mm: float
    ) -> None:
        super().__init__()
        (points, self.axes), width, deepest = average.shape, widths[1], widths[-1]
        self.stem = _layer(channels, widths[0], 4, 2)
        self.down = nn.ModuleList(
            nn.Sequential(_layer(a, b, 3, 2), _Residual(b)) for a, b in pairwise(widths)
        )
        self.squeeze = _layer(deepest, 16, 1)
        self.whole = nn.Sequential(
            nn.Flatten(), nn.Linear(window.rows * window.columns // 16, deepest), nn.ReLU()
        )
        self.middle = _Residual(deepest)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths[1:]))
        self.up = nn.ModuleList(_Residual(a) for a in widths[1:-1])
        self.attention = nn.Linear(width, points, bias=False)
        self.readout = nn.Parameter(torch.zeros(points, width + 2, self.axes + 1))
        self.context = nn.Linear(deepest, points * (self.axes + 1))
        self.summary = nn.Linear(2 * deepest, 2)
        for parameter in (*self.attention.parameters(), *self.context.parameters()):
            nn.init.zeros_(parameter)
        cells = torch.tensor(window.finer(1 / _STRIDE).xy.reshape(-1, 2), dtype=torch.float32)
        self.register_buffer(
            "moments", torch.column_stack([cells, cells.square().sum(1), torch.ones(len(cells))])
        )
        self.register_buffer("average", torch.tensor(average, dtype=torch.float32))
        self.register_buffer(
            "prior", -0.5 * (torch.cdist(self.average[:, :2], cells) / spread_mm).square().clamp(max=40)
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return (B, K, axes) points, (B, K) log errors, (B, 2) face logit and log size, and (B, K) blur."""
        levels = [self.stem(image)]
        for down in self.down:
            levels.append(down(levels[-1]))
        whole = self.whole(self.squeeze(levels[-1]))
        features = deepest = self.middle(levels[-1] + whole[..., None, None])
        for level in (1, 0):
            features = self.up[level](
                levels[level + 1] + functional.interpolate(self.narrow[level](features), scale_factor=2)
            )
        raw = functional.avg_pool2d(image[:, :2].contiguous(), _STRIDE).to(features.dtype)
        features = features.flatten(2).transpose(1, 2)
        queries = self.attention.weight.expand(len(image), -1, -1)
        weights = torch.softmax(torch.baddbmm(self.prior, queries, features.transpose(1, 2)), 2)
        pooled = weights @ torch.cat([features, raw.flatten(2).transpose(1, 2)], 2)
        with torch.autocast("cpu", enabled=False):  # 16 bits would round positions to half a millimetre
            moments = weights.float() @ self.moments
            places = moments[..., :3] / moments[..., 3:]
            read = (pooled.float().transpose(0, 1) @ self.readout).transpose(0, 1)
            read = read + self.context(whole.float()).unflatten(1, (-1, self.axes + 1))
            summary = self.summary(torch.cat([whole.float(), deepest.float().mean((2, 3))], 1))
        start = places[..., :2]
        if self.axes == 3:
            start = torch.cat([start, self.average[:, 2:].expand(len(image), -1, -1)], 2)
        blur = places[..., 2] - places[..., :2].square().sum(2)
        return start + 2 * read[..., :-1], 0.5 * read[..., -1] + 0.7, summary, blur
