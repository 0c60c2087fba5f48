"""Expression weights and gaze, on simulated people who were not trained on.

python benchmarks/expressions.py TRAINING_DATA [--people N]
"""

import argparse
from dataclasses import replace
from itertools import count

import numpy as np

import face3d
from face3d.training.simulate import Simulator, Traits, looking_about
from face3d.training.simulator.actors import Actor, draw_performance
from face3d.training.simulator.depth_cameras import SENSORS, capture
from face3d.training.simulator.scenes import bare

#: The head model's shapes behind each of the weights that are scored.
SCORED = {
    "jawOpen": ["jawOpen"],
    "browInnerUp": ["browInnerUp_L", "browInnerUp_R"],
    **{
        stem + side: [f"{stem}_{side[0]}"]
        for stem in ("eyeBlink", "mouthSmile", "browOuterUp", "browDown")
        for side in ("Left", "Right")
    },
}
FRAMES, LONG_FRAMES, HELD_FRAMES, GLIDING_FRAMES = 30, 600, 15, 5


def jumping(rng, names):
    """Yield new weights and a new gaze for each frame. Every third frame is near rest."""
    for n in count():
        weights, gaze = draw_performance(rng, names)
        yield np.minimum(weights, 1) * (0.1 if n % 3 == 1 else 1), gaze


def gliding(rng, names):
    """Yield weights that glide to rest or to an expression twice a second, and a gaze that jumps then."""
    last = np.zeros(len(names))
    while True:
        weights, gaze = draw_performance(rng, names)
        weights = np.minimum(weights, 1) * (rng.random() < 0.5)
        yield from ((last + min(n / GLIDING_FRAMES, 1) * (weights - last), gaze) for n in range(HELD_FRAMES))
        last = weights


def takes(simulator, people, frames=FRAMES, acting=jumping):
    """Yield each person's frames, true weights and gazes."""
    model, rng = simulator.model, simulator.rng
    for number in range(people):
        actor = Actor.draw(model, rng, Traits(condition="none", beard=False))
        sensor = SENSORS[("azure", "kinect1", "realsense", "phone")[number % 4]]
        poses, take = looking_about(frames, 1.15 * sensor.focal, yaw=20), []
        for pose, (weights, gaze) in zip(poses, acting(rng, model.expression_names), strict=False):
            frame = capture(
                bare(model, actor.posed(weights, gaze)), pose, sensor, (220, 220), rng, color=True
            )
            by_name = dict(zip(model.expression_names, weights, strict=True))
            truth = [np.mean([by_name[part] for part in parts]) for parts in SCORED.values()]
            take.append((replace(frame, time_s=len(take) / 30), truth, pose[:3, :3] @ gaze))
        yield take


def report(label, cases):
    """Print the figures of (face, true weights, true gaze) triples."""
    found, truth = np.array(
        [([face.expression[name] for name in SCORED], true) for face, true, _ in cases]
    ).T.swapaxes(0, 1)
    correlations = {name: np.corrcoef(a, b)[0, 1] for name, a, b in zip(SCORED, found, truth, strict=True)}
    angles = [np.degrees(np.arccos(face.gaze @ gaze)) for face, _, gaze in cases if face.gaze is not None]
    print(f"{label}, {len(cases)} faces:", ", ".join(f"{name} {r:.2f}" for name, r in correlations.items()))
    print(f"  gaze {np.mean(angles):.1f} degrees on average, given for {len(angles)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--people", type=int, default=16)
    options = parser.parse_args()
    tracked, alone = [], []
    for take in takes(Simulator(options.data, seed=1), options.people):
        tracker = face3d.Tracker()
        for n, (frame, truth, gaze) in enumerate(take):
            tracked += [(face, truth, gaze) for face in tracker.update(frame) if n >= 5]
            alone += [(face, truth, gaze) for face in (face3d.landmark_all(frame) if n % 3 == 0 else [])]
    report("tracked", tracked)
    report("single frames", alone)
    long = []
    for take in takes(Simulator(options.data, seed=2), options.people // 2, LONG_FRAMES, gliding):
        tracker = face3d.Tracker()
        long += [(face, truth, gaze) for frame, truth, gaze in take for face in tracker.update(frame)]
    report("tracked for 20 s", long)


if __name__ == "__main__":
    main()
