"""What each network is trained to lessen. Each function also returns an error to watch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from face3d.core.names import ANATOMICAL, MODEL_POINTS, TABLE
from face3d.training.batches import Batch, CoverBatch
from face3d.training.frame_batches import FrameBatch
from face3d.training.network import CoverNetwork, FrameNetwork, PatchNetwork, PointNetwork, log_error_of
from face3d.training.patch_batches import PatchBatch

_IMPORTANCE = torch.tensor([TABLE[name].training_weight for name in MODEL_POINTS])


def _tensors(*arrays: np.ndarray) -> list[Tensor]:
    """Convert a batch, whose images come first."""
    images, *rest = (torch.from_numpy(np.asarray(array, np.float32)) for array in arrays)
    return [images.contiguous(memory_format=torch.channels_last), *rest]


def point_loss(network: PointNetwork, batch: Batch, importance: Tensor = _IMPORTANCE) -> tuple[Tensor, float]:
    """Score the points, their stated errors, the face's logit and its size. The error is in millimetres."""
    images, truth, sizes = _tensors(*batch)
    with torch.autocast("cpu", torch.bfloat16):
        points, log_error, summary, blur = network(images)
    is_face = truth[:, 0, 0].isfinite()
    loss, error = _placing(points, log_error, blur, truth, importance)
    loss += 0.05 * (log_error[~is_face] - 3).square().sum() / log_error.numel()
    loss += functional.binary_cross_entropy_with_logits(summary[:, 0], is_face.float())
    loss += 0.7 * ((0.2 * summary[:, 1] - sizes.nan_to_num()).abs() * sizes.isfinite()).mean()
    return loss, error


def frame_loss(network: FrameNetwork, batch: FrameBatch) -> tuple[Tensor, float]:
    """Score the depth's points and the colour's, the cover and the summary. The error is in mm."""
    images, truth, color_truth, covered, summaries = _tensors(*batch)
    with torch.autocast("cpu", torch.bfloat16):
        points, facts, summary, blur = network.read(images)
    log_error, depth, color = (
        log_error_of(facts[..., 0]),
        np.s_[:, : truth.shape[1]],
        np.s_[:, truth.shape[1] :],
    )
    loss, error = _placing(points[depth], log_error[depth], blur[depth], truth, _IMPORTANCE)
    color_loss, color_error = _placing(
        points[color][..., :2], log_error[color], blur[color], color_truth, _IMPORTANCE
    )
    loss += 0.7 * color_loss + 2 * _cross_entropy(facts[depth][..., 1], covered)
    loss += 0.3 * _cross_entropy(summary[:, ::2], summaries[:, ::2])
    return loss + 0.7 * (0.2 * summary[:, 1] - summaries[:, 1]).abs().mean(), (error + color_error) / 2


def _placing(
    points: Tensor, log_error: Tensor, blur: Tensor, truth: Tensor, importance: Tensor
) -> tuple[Tensor, float]:
    """Score the points whose truth is not NaN, and their stated errors."""
    known, error = truth[..., 0].isfinite(), log_error.exp()
    distance = ((points - truth.nan_to_num()).square().sum(2) + 0.01).sqrt()
    # Hard points count less than easy ones, but more than their likelihood alone would have them count.
    placing = (distance + 0.04 * (blur.clamp(min=0) + 4).sqrt()) / error.detach().clamp(min=0.5) ** 0.7
    knowing, weights = distance.detach() / error + log_error, known * importance
    watched = distance.detach()[:, : len(ANATOMICAL)][known[:, : len(ANATOMICAL)]]
    return ((placing + 0.3 * knowing) * weights).sum() / weights.sum(), float(watched.mean())


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), truth.isfinite().float())


def patch_loss(network: PatchNetwork, batch: PatchBatch) -> tuple[Tensor, float]:
    """Score each point and its covariance, allowing for its label's own error. The error is in mm."""
    images, truth, label_mm = _tensors(batch.images, batch.points, batch.label_mm)
    with torch.autocast("cpu", torch.bfloat16):
        points, spread, blur = network(images, torch.from_numpy(batch.kinds))
    own = network.cholesky(spread)
    factor = torch.linalg.cholesky(
        own @ own.mT + (label_mm[:, None] * torch.tensor([1, 1, 0.2])).diag_embed() ** 2
    )
    sigma, offsets = factor.diagonal(dim1=1, dim2=2), (points - truth)[..., None]
    missed = torch.linalg.solve_triangular(factor.detach(), offsets, upper=False)[..., 0]
    surprise = torch.linalg.solve_triangular(factor, offsets.detach(), upper=False).square().sum((1, 2))
    size = sigma.detach()[:, :2].prod(1).sqrt()
    placing = ((missed[:, :2].square().sum(1) + 0.02).sqrt() + 0.2 * missed[:, 2].abs()) * size**0.4
    placing += 0.02 * (blur + 1).sqrt() / size**0.6
    knowing = 5.5 * (surprise / 6).log1p() + sigma.log().sum(1)  # Student's, with eight degrees of freedom
    return (placing + 0.2 * knowing).mean(), float(offsets.detach()[label_mm == 0, :2].norm(dim=1).mean())


def cover_loss(network: CoverNetwork, batch: CoverBatch) -> tuple[Tensor, float]:
    """Score the cover map where it counts, and the smile. The error is the share of cells that are wrong."""
    images, covered, weights, smiling = _tensors(*batch)
    with torch.autocast("cpu", torch.bfloat16):
        cover, smile = network(images)
    loss = functional.binary_cross_entropy_with_logits(cover, covered, weights) / weights.mean()
    loss += 0.1 * functional.binary_cross_entropy_with_logits(smile, smiling)
    return loss, float((((cover > 0) != (covered > 0.5)) * weights).sum() / weights.sum())
