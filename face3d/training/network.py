"""The networks: one small U-Net, with a head for a face's points, a patch's point, or a cover."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from face3d.render.window import COARSE, COLOR, COVER, FINE, FRAME, PATCH, Window

_STRIDE = 4


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    """Return a convolution with its normalisation and activation."""
    weights = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(weights, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer = convolution(width, width)

    def forward(self, image: Tensor) -> Tensor:
        return image + self.layer(image)


class UNet(nn.Module):
    """From an image to features at a quarter of its size. Each of the `widths` halves the size."""

    def __init__(self, window: Window, channels: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.image_shape = (channels, *window.shape)
        self.stem = convolution(channels, widths[0], 4, 2)
        self.down = nn.ModuleList(
            nn.Sequential(convolution(a, b, 3, 2), _Residual(b)) for a, b in pairwise(widths)
        )
        self.squeeze = convolution(widths[-1], 16, 1)
        cells = window.rows * window.columns // 4 ** len(widths)
        self.whole = nn.Sequential(nn.Flatten(), nn.Linear(16 * cells, widths[-1]), nn.ReLU())
        self.middle = _Residual(widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths[1:]))
        self.up = nn.ModuleList(_Residual(a) for a in widths[1:-1])

    def answer(self, *inputs: Any) -> tuple[Tensor, ...]:
        """Return what the exported network gives."""
        raise NotImplementedError

    def features(self, image: Tensor, biases: Sequence[Tensor] = ()) -> tuple[Tensor, Tensor, Tensor]:
        """Return the quarter-size features, the deepest ones, and a vector for the whole image.

        Each of the `biases` is added to one level, from the quarter-size one down.
        """
        levels = [self.stem(image)]
        for level, down in enumerate(self.down):
            levels.append(down(levels[-1]))
            if level < len(biases):
                levels[-1] = levels[-1] + biases[level].to(levels[-1].dtype)
        whole = self.whole(self.squeeze(levels[-1]))
        features = deepest = self.middle(levels[-1] + whole[..., None, None])
        for level in reversed(range(len(self.up))):
            features = self.up[level](
                levels[level + 1] + functional.interpolate(self.narrow[level](features), scale_factor=2)
            )
        return features, deepest, whole


def log_error_of(output: Tensor) -> Tensor:
    """Turn an output into the log of an error in millimetres, which starts at about 2."""
    return 0.5 * output + 0.7


class PointNetwork(UNet):
    """Each point attends to a few cells of a quarter-size map and reads its place from them.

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
    # How many numbers it gives besides the places: for each point, and for the whole face.
    facts, summaries = 1, 2

    def __init__(
        self, window: Window, channels: int, widths: Sequence[int], average: np.ndarray, spread_mm: float
    ) -> None:
        super().__init__(window, channels, widths)
        (points, self.axes), width, deepest = average.shape, widths[1], widths[-1]
        self.attention = nn.Linear(width, points, bias=False)
        self.readout = nn.Parameter(torch.zeros(points, width + 2, self.axes + self.facts))
        self.context = nn.Linear(deepest, points * (self.axes + self.facts))
        self.summary = nn.Linear(2 * deepest, self.summaries)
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
        points, facts, summary, blur = self.read(image)
        return points, log_error_of(facts[..., 0]), summary, blur

    def read(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the points, their (B, K, facts) other numbers, the face's (B, summaries), and the blur."""
        features, deepest, whole = self.features(image)
        raw = functional.avg_pool2d(image[:, :2].contiguous(), _STRIDE).to(features.dtype)
        features = features.flatten(2).transpose(1, 2)
        queries = self.attention.weight.expand(len(image), -1, -1)
        weights = torch.softmax(torch.baddbmm(self.prior, queries, features.transpose(1, 2)), 2)
        pooled = weights @ torch.cat([features, raw.flatten(2).transpose(1, 2)], 2)
        with torch.autocast("cpu", enabled=False):  # 16 bits would round positions to half a millimetre
            moments = weights.float() @ self.moments
            places = moments[..., :3] / moments[..., 3:]
            read = (pooled.float().transpose(0, 1) @ self.readout).transpose(0, 1)
            read = read + self.context(whole.float()).unflatten(1, (-1, self.axes + self.facts))
            summary = self.summary(torch.cat([whole.float(), deepest.float().mean((2, 3))], 1))
        start = places[..., :2]
        if self.axes == 3:
            start = torch.cat([start, self.average[:, 2:].expand(len(image), -1, -1)], 2)
        blur = places[..., 2] - places[..., :2].square().sum(2)
        return start + 2 * read[..., : self.axes], read[..., self.axes :], summary, blur

    def answer(self, image: Tensor) -> tuple[Tensor, ...]:
        """Map one image to (K, axes + 1) points with their errors, and the face's logit and log size."""
        points, log_error, summary, _ = self(image)
        return torch.cat([points, log_error.exp()[..., None]], 2)[0], summary[0] * torch.tensor([1.0, 0.2])


# Each whole-face network's window, channels, widths, axes, and the spread of its points in millimetres.
_DESIGNS = {
    "locator": (COARSE, 5, (16, 32, 48, 64), 3, 22),
    "shape": (FINE, 5, (16, 48, 64, 96), 3, 10),
    "texture": (COLOR, 4, (16, 32, 48, 64), 2, 12),
}


def point_network(name: str, average: np.ndarray) -> PointNetwork:
    """Make an untrained "locator", "shape" or "texture" network for an average face's (K, 3) points."""
    window, channels, widths, axes, spread_mm = _DESIGNS[name]
    return PointNetwork(window, channels, widths, average[:, :axes], spread_mm)


class FrameNetwork(PointNetwork):
    """Does the jobs of the shape expert, the texture expert and the cover network, for a depth frame.

    It places each point twice: where the depth shows it, and where the colour does. A point's facts are its
    error and the logit of a cover. The summary is the logit that the colour shows a face, the log size, and
    the logit of a smile.
    """

    facts, summaries = 2, 3

    def __init__(self, average: np.ndarray) -> None:
        super().__init__(FRAME, 9, (32, 48, 64, 96), np.r_[average, average], 11)

    def answer(self, image: Tensor) -> tuple[Tensor, ...]:
        """Map one image to (2K, 5) points with their errors and cover logits, and the (3,) summary."""
        points, facts, summary, _ = self.read(image)
        facts = torch.cat([log_error_of(facts[..., :1]).exp(), facts[..., 1:]], 2)
        return torch.cat([points, facts], 2)[0], summary[0] * torch.tensor([1.0, 0.2, 1.0])


class PatchNetwork(UNet):
    """Places one point in a `PATCH`, by a heatmap and an offset. It is told which kind to look for."""

    cells: Tensor

    def __init__(self, kinds: int, widths: Sequence[int] = (16, 32, 64)) -> None:
        super().__init__(PATCH, 8, widths)
        self.biases = nn.ParameterList(0.3 * torch.randn(kinds, width, 1, 1) for width in widths[1:])
        self.queries = nn.Parameter(torch.zeros(kinds, 1, widths[1]))
        self.hidden = nn.Linear(widths[1] + widths[-1] + 1, 48)
        self.readout = nn.Parameter(torch.zeros(kinds, 49, 7))
        cells = torch.tensor(PATCH.finer(1 / _STRIDE).xy.reshape(-1, 2), dtype=torch.float32)
        self.register_buffer("cells", torch.column_stack([cells, cells.square().sum(1)]))

    def forward(self, image: Tensor, kind: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return (B, 3) points; (B, 4) log spreads along x, y and z, and y's shear on x; and (B,) blur."""
        features, _, whole = self.features(image, [bias[kind] for bias in self.biases])
        with torch.autocast("cpu", enabled=False):
            features = features.flatten(2).transpose(1, 2).float()
            heatmap = torch.softmax(self.queries[kind] @ features.transpose(1, 2) - self.cells[:, 2] / 40, 2)
            place = heatmap[:, 0] @ self.cells
            blur = (place[:, 2] - place[:, :2].square().sum(1)).clamp(min=0)
            summary = torch.cat([(heatmap @ features)[:, 0], whole.float(), (blur[:, None] + 1).log()], 1)
            hidden = functional.pad(functional.relu(self.hidden(summary)), (0, 1), value=3.0)
            read = (hidden[:, None] @ self.readout[kind])[:, 0]
        return functional.pad(place[:, :2], (0, 1)) + read[:, :3], 0.5 * read[:, 3:], blur

    def answer(self, image: Tensor, kind: Tensor) -> tuple[Tensor, ...]:
        """Map patches to (P, 3) points and their (P, 3, 3) covariances."""
        points, spread, _ = self(image, kind)
        factor = self.cholesky(spread)
        return points, factor @ factor.transpose(1, 2)

    @staticmethod
    def cholesky(spread: Tensor) -> Tensor:
        """Return the (B, 3, 3) lower factors of the covariances that (B, 4) spreads stand for."""
        (x, y, z), zero = (spread[:, :3].exp() + 0.05).unbind(1), 0 * spread[:, 0]
        return torch.stack([x, zero, zero, spread[:, 3] * x, y, zero, zero, zero, z], 1).reshape(-1, 3, 3)


class CoverNetwork(UNet):
    """Tells where a face's map shows something other than its skin, and whether the face smiles."""

    def __init__(self, widths: Sequence[int] = (16, 32, 48)) -> None:
        super().__init__(COVER, 11, widths)
        self.place = nn.Parameter(torch.zeros(1, widths[1], COVER.rows // _STRIDE, COVER.columns // _STRIDE))
        self.cover = nn.Conv2d(widths[1], 4, 3, padding=1)
        self.summary = nn.Linear(2 * widths[-1], 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (B, H / 2, W / 2) log odds of a cover, and the (B,) log odds of a smile."""
        features, deepest, whole = self.features(image, [self.place])
        smile = self.summary(torch.cat([whole, deepest.mean((2, 3))], 1))
        return functional.pixel_shuffle(self.cover(features), 2)[:, 0].float(), smile[:, 0].float()

    def answer(self, image: Tensor) -> tuple[Tensor, ...]:
        """Map one image to the probabilities of a cover and of a smile."""
        return tuple(log_odds[0].sigmoid() for log_odds in self(image))
