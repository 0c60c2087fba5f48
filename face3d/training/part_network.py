"""The part networks: their design, their loss and their training."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from face3d.core.names import Names
from face3d.shape.parts import CHANNELS, EYE, MOUTH, Part
from face3d.training.examples import Examples
from face3d.training.examples.parts import LABELLED, acted_examples
from face3d.training.network import convolution
from face3d.training.part_batches import Pairs, PairSource, points_of
from face3d.training.rig import build_rig
from face3d.training.run import TrainingRun, load_examples
from face3d.training.trainer import export, fit, halve_weights

_WIDTHS, _HIDDEN = (16, 32, 48), 192
_MOVEMENT_WEIGHT, _GAZE_WEIGHT = 1.5, 0.7


class PartNetwork(nn.Module):
    """Regresses a patch's points, each with the errors of its place and of its movement."""

    average: Tensor

    def __init__(self, part: Part, average: np.ndarray) -> None:
        super().__init__()
        a, b, c = _WIDTHS
        self.image_shape = (2 if part == EYE else 1, CHANNELS, part.rows, part.columns)
        self.stem = nn.Sequential(convolution(CHANNELS, a, 4, 2), convolution(a, b, 3, 2))
        self.near, self.down, self.far = convolution(b, b), convolution(b, c, 3, 2), convolution(c, c)
        self.squeeze = convolution(c, 16, 1)
        self.first = nn.Linear(16 * part.rows * part.columns // 64, _HIDDEN)
        self.second = nn.Linear(_HIDDEN, _HIDDEN)
        self.place = nn.Linear(_HIDDEN, 5 * len(average))
        nn.init.zeros_(self.place.weight)
        self.register_buffer("average", torch.tensor(average, dtype=torch.float32))
        # Where the photographs' labels lie, against the simulator's.
        self.biases = nn.Parameter(torch.zeros(len(average), 3))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return (B, K, 3) points, and the (B, K, 2) log errors of their places and movements."""
        features = self.stem(images)
        features = self.down(features + self.near(features))
        features = self.squeeze(features + self.far(features))
        with torch.autocast("cpu", enabled=False):
            hidden = self.first(features.float().flatten(1))
            hidden = hidden + self.second(hidden.relu()).relu()
            read = self.place(hidden).unflatten(1, (-1, 5))
        return self.average + 2 * read[..., :3], 0.5 * read[..., 3:]

    def answer(self, image: Tensor) -> tuple[Tensor]:
        """Return (N, K, 5) points with both errors, for (1, N, C, H, W) patches."""
        points, log_errors = self(image[0])
        return (torch.cat([points, log_errors.exp()], 2),)


def _loss(
    network: PartNetwork, batch: Pairs, importance: Tensor, adjustable: Tensor, gaze_rows: list[int]
) -> tuple[Tensor, float]:
    """Weigh where the points lie, and how they move between the two of a pair, which is what tracks use."""
    images, truth, is_photo = map(torch.from_numpy, batch)
    with torch.autocast("cpu", torch.bfloat16):
        points, log_errors = network(images.contiguous(memory_format=torch.channels_last))
    points = points + 3 * network.biases * adjustable * is_photo[:, None, None]
    gaps = torch.where(truth.isfinite(), points - truth.nan_to_num(), 0)
    slips = (gaps[::2] - gaps[1::2]).repeat_interleave(2, 0)
    distances = (torch.stack([gaps, slips], 2).square().sum(3) + 0.004).sqrt()
    errors, known = log_errors.exp(), truth[..., 0].isfinite() * importance
    placing = distances / errors.detach().clamp(min=0.4) ** 0.6 * torch.tensor([1, _MOVEMENT_WEIGHT])
    # A photograph's labels have no depth, so their errors are not the whole.
    knowing = (distances.detach() / errors + log_errors) * torch.where(is_photo, 0.05, 0.25)[:, None, None]
    loss = ((placing + knowing).sum(2) * known).sum() / known.sum()
    if gaze_rows:  # the pupil's offset from the eyeball's middle, which photographs do not tell
        turns = gaps[:, gaze_rows[0], :2] - gaps[:, gaze_rows[1], :2]
        loss += _GAZE_WEIGHT * ((turns.square().sum(1) + 0.004).sqrt() * ~is_photo).mean()
    return loss, float((distances.detach()[..., 1] * known).sum() / known.sum())


def train_parts(run: TrainingRun, photos: Examples) -> None:
    """Write both part networks, the names of their points, and the rig, given the `photo_examples`."""
    model = run.data().model
    run.save(run.output / "rig.npz", lambda: build_rig(model, run.rng("rig"), run.amount(700)))
    acted = load_examples(run.chunks("acted", acted_examples, 7000), "color", "height", "points")
    for part, steps in (EYE, 100000), (MOUTH, 9000):
        names, path = points_of(part), run.output / f"{part.name}.onnx"
        torch.manual_seed(run.seed)
        network = PartNetwork(part, acted["points"][:, LABELLED.rows_of(names)].mean(axis=0))
        draw = PairSource(part, acted, photos).draw
        fit(network, _loss_for(names), draw, run.amount(steps), run.seed, run.work / f"{part.name}.pt")
        export(network, path)
        halve_weights(path)
    names_by_part = {part.name: np.array(points_of(part)) for part in (EYE, MOUTH)}
    run.save(run.output / "parts.npz", lambda: names_by_part)


def _loss_for(names: Names) -> Callable[[PartNetwork, Pairs], tuple[Tensor, float]]:
    importance, adjustable = torch.ones(len(names)), torch.ones(len(names), 1)
    importance[names.rows("jaw", "nose_saddle", "bridge", "nasion")] = 0.3
    importance[names.rows("pupil", "palpebrale", "cheilion", "labiale", "brow_inner", "brow_mid")] = 2.5
    adjustable[names.rows("pupil", "eyeball")] = 0
    return partial(
        _loss, importance=importance, adjustable=adjustable, gaze_rows=names.rows("pupil", "eyeball")
    )
