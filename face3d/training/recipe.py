"""How every shipped model is trained, in order."""

import logging
import os
import shutil
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed, parallel_config

from face3d.core.extras import require
from face3d.core.landmarks import RADIUS95_PER_SIGMA
from face3d.models import forget_models
from face3d.training.average import average_face, point_model, reduced_model
from face3d.training.batches import cover_batch, locator_batch, shape_batch
from face3d.training.classifiers import fit_perceptron
from face3d.training.data import check_folder
from face3d.training.data.fairface import read_fairface
from face3d.training.detector import train_detector
from face3d.training.examples import Examples
from face3d.training.examples.faces import face_examples
from face3d.training.examples.frames import frame_examples, frontal_photos
from face3d.training.examples.parts import photo_examples
from face3d.training.examples.patches import (
    KINDS,
    on_vermilion_border,
    patch_examples,
    patch_list,
    photo_patch_examples,
)
from face3d.training.examples.rooms import mistaken_examples, spot_examples
from face3d.training.examples.searches import nose_examples, pose_examples
from face3d.training.examples.textures import texture_examples
from face3d.training.examples.verdicts import verdict_examples
from face3d.training.frame_batches import FrameSource
from face3d.training.head_recipe import train_head
from face3d.training.methods import train_published
from face3d.training.outputs import check_effort
from face3d.training.patch_batches import PHOTO_LABEL_MM, patch_batch
from face3d.training.run import TrainingRun, load_examples
from face3d.training.texture_batches import texture_batch

_PEOPLE = 20000
_HALVES = (slice(0, None, 2), slice(1, None, 2))
_LOCATOR_KEYS = ("coarse", "coarse_points", "coarse_size", "not_face")


def train(
    data: str | os.PathLike[str], output: str | os.PathLike[str], seed: int = 0, effort: float = 1.0
) -> None:
    """Build every model, in two processes. A stopped run goes on from its last checkpoint.

    Parameters
    ----------
    data : path
        The folder of training data.
    output : path
        The folder for the models, to be passed as `model=`. Its `work` folder can be deleted afterwards.
    seed : int
    effort : float
        Scales the number of examples and of steps; 1 is about the work behind the shipped models.
    """
    check_effort(effort, seed)
    check_folder(Path(data))
    for module in ("torch", "onnx", "sklearn"):
        require(module, "train")
    run = TrainingRun(Path(data).resolve(), Path(output).resolve(), seed, effort)
    run.open()
    _side_by_side(*(partial(run.chunks, "faces", face_examples, _PEOPLE, half) for half in _HALVES))
    run.save(run.output / "average.npz", lambda: average_face(run.data().model))
    _side_by_side(partial(_shape_and_cover, run), partial(_search_texture_and_local, run))
    _side_by_side(*(partial(run.chunks, "frames", frame_examples, _PEOPLE, half) for half in _HALVES))
    _photos(run)  # before both processes ask for them
    _side_by_side(partial(_frame, run), partial(_detector_and_parts, run))
    verdicts = partial(
        run.chunks, "verdicts", partial(verdict_examples, models=run.models), 3000, held_out=True
    )
    _side_by_side(*(partial(verdicts, half) for half in _HALVES))
    run.save(run.output / "accept.npz", lambda: _acceptance(verdicts()))
    _side_by_side(partial(train_head, run), partial(train_published, run))


def _frame(run: TrainingRun) -> None:
    files = run.chunks("frames", frame_examples, _PEOPLE)
    examples = load_examples(files, "height", "color", "points", "color_points", "size", "covered", "smile")
    photos = frontal_photos(_photos(run), run.models)
    _network(run, "frame", FrameSource(examples, photos).draw, 60000)


def _detector_and_parts(run: TrainingRun) -> None:
    from face3d.training.part_network import train_parts

    train_detector(run)
    train_parts(run, _photos(run))


def _photos(run: TrainingRun) -> Examples:
    make = partial(
        photo_examples, run.data_folder / "fairface", run.data().model.mean_landmarks, run.amount(5000)
    )
    return load_examples([run.save(run.work / "photos.npz", make, False)], "color", "points")


def _side_by_side(*jobs: Callable[[], object]) -> None:
    with parallel_config("loky", inner_max_num_threads=1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped")  # joblib takes the examples for a leak
        Parallel(len(jobs))(
            delayed(_in_worker)(job, logging.getLogger("face3d").getEffectiveLevel()) for job in jobs
        )


def _in_worker(job: Callable[[], object], level: int) -> None:
    import cv2
    import torch

    logging.basicConfig(level=level, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)
    job()


def _network(
    run: TrainingRun, name: str, draw_batch: Callable[..., object], steps: int, stage: str = ""
) -> None:
    """Train one network and write its file. A later `stage` goes on from that file."""
    import torch

    from face3d.training import losses, network, trainer

    torch.manual_seed(run.seed)
    model: network.UNet
    loss: Callable[..., tuple[torch.Tensor, float]]
    if name == "local":
        model, loss = network.PatchNetwork(len(KINDS)), losses.patch_loss
    elif name == "cover":
        model, loss = network.CoverNetwork(), losses.cover_loss
    elif name == "frame":
        model, loss = network.FrameNetwork(run.data().model.mean_landmarks), losses.frame_loss
    else:
        model, loss = network.point_network(name, run.data().model.mean_landmarks), losses.point_loss
    if stage:
        trainer.load_weights(model, run.output / f"{name}.onnx")
    trainer.fit(
        model, loss, draw_batch, run.amount(steps), run.seed + bool(stage), run.work / f"{name}{stage}.pt"
    )
    trainer.export(model, run.output / f"{name}.onnx")
    forget_models()


def _shape_and_cover(run: TrainingRun) -> None:
    files = run.chunks("faces", face_examples, _PEOPLE)
    examples = load_examples(files, "fine", "fine_points", "fine_size", "cover", "smile", "albedo")
    _network(run, "shape", partial(shape_batch, examples), 36000)
    _network(run, "cover", partial(cover_batch, examples), 3500)


def _search_texture_and_local(run: TrainingRun) -> None:
    model = run.data().model
    run.save(run.output / "points.npz", lambda: point_model(model, run.rng("points"), run.amount(1500)))
    run.save(run.output / "head.npz", lambda: reduced_model(model, run.rng("head")).packed())
    peaks = load_examples(run.chunks("noses", nose_examples, 7000), "peak", "is_nose")
    run.save(
        run.output / "nose.npz", lambda: fit_perceptron(peaks["peak"], peaks["is_nose"], (128, 48), 18, 0.02)
    )
    _head_detector(run)
    _locator(run)
    examples = load_examples(run.chunks("textures", texture_examples, 9000), "albedo", "height", "points")
    _network(run, "texture", partial(texture_batch, examples), 12000)
    _local(run)


def _head_detector(run: TrainingRun) -> None:
    """Train the head's pose, and a detector; then train that again with the furniture that it liked."""
    files = run.chunks("spots", spot_examples, 16000)
    faces, poses = load_examples(files, "face_patch", "face_pose").values()
    pose = partial(fit_perceptron, faces, poses.astype(np.float32), (256, 128), 40, 0.03)
    run.save(run.output / "head_pose.npz", pose)

    def detector() -> Examples:
        others = load_examples(files, "other_patch")["other_patch"]
        is_face = np.arange(len(faces) + len(others)) < len(faces)
        return fit_perceptron(np.r_[faces, others], is_face, (128, 48), 18, 0.02)

    for stage in range(3):
        if stage:
            files += run.chunks(f"mistakes{stage}", partial(mistaken_examples, models=run.models), 5000)
        shutil.copyfile(
            run.save(run.work / f"detector{stage}.npz", detector), run.output / "head_detector.npz"
        )
        forget_models()


def _locator(run: TrainingRun) -> None:
    """Train a first locator, then train on with the places that it mistakes for faces."""
    files = run.chunks("faces", face_examples, _PEOPLE)
    for stage, scenes, steps in (("", 1500, 3000), ("-again", 5000, 16000)):
        files += run.chunks(
            f"poses{stage}", partial(pose_examples, models=run.models, hard=bool(stage)), scenes
        )
        _network(run, "locator", partial(locator_batch, load_examples(files, *_LOCATOR_KEYS)), steps, stage)


def _local(run: TrainingRun) -> None:
    run.save(run.output / "local.npz", lambda: patch_list(run.models.arrays("average")))
    axes, some = run.models.arrays("local")["axes"], slice(0, None, max(round(1 / run.effort), 1))
    everyday = partial(read_fairface, run.data_folder / "fairface", some)
    files = [
        run.save(
            run.work / "fairface.npz",
            lambda: photo_patch_examples(everyday(), axes, (*PHOTO_LABEL_MM,)),
            False,
        ),
        run.save(
            run.work / "irises.npz", lambda: photo_patch_examples(run.data().portraits * 4, axes, ()), False
        ),
    ]
    photos = load_examples(files, "colors", "kind", "radius")
    scans = load_examples(
        run.chunks("patches", partial(patch_examples, axes=axes), 6500), "height", "colors", "kind"
    )
    _network(
        run, "local", partial(patch_batch, on_vermilion_border(scans), on_vermilion_border(photos)), 22000
    )


def _acceptance(files: list[Path]) -> dict[str, np.ndarray]:
    """Fit the accept-or-refuse classifier, and scale the stated errors so that their 95% radius holds."""
    examples = load_examples(files, "features", "is_face", "error_ratios", "seen")
    ratios, seen = examples["error_ratios"] / RADIUS95_PER_SIGMA, examples["seen"]
    return {
        **fit_perceptron(examples["features"], examples["is_face"], (), 600, 0.3),
        "error_gain": np.array(np.quantile(ratios[seen], 0.95)),
        "inferred_gain": np.array(np.quantile(ratios[~seen], 0.95)),
    }
