"""ROS 1 and ROS 2 bags, which is also what RealSense and Orbbec cameras record."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from face3d.core.frame import Frame
from face3d.streams.sources.calibration import in_mm
from face3d.streams.sources.images import cut_short
from face3d.streams.sources.ros import drivers, orbbec, realsense
from face3d.streams.sources.ros.bag import SUFFIXES, Bag, Message, Topics, opened_bag
from face3d.streams.sources.ros.images import pixels_of
from face3d.streams.sources.stream import Frames, ImageChoice, Stream
from face3d.streams.sources.timestamps import Shot, paired

_SAME_CLOCK_S = 1.0  # Two topics whose delays to the recorder differ by more are stamped by different clocks.
_PATIENCE = 15  # A recorder may receive compressed images half a second after their depth.


def matches(path: Path) -> bool:
    """Tell whether `path` is such a file, or a ROS 2 bag's folder."""
    if path.is_dir():
        return (path / "metadata.yaml").is_file() and any(any(path.glob(f"*{end}*")) for end in SUFFIXES)
    return path.suffix.lower() in SUFFIXES


def read(path: Path, image: ImageChoice) -> Stream:
    """Open the bag."""
    with ExitStack() as opened:
        bag = opened.enter_context(opened_bag(path))
        with bag.errors():
            layout = next((maker for maker in (realsense, orbbec) if maker.matches(bag)), drivers)
            topics = layout.topics(bag, image)
        files = opened.pop_all()

    def frames() -> Frames:
        with files, bag.errors():
            pairs = paired(_shots(bag, topics), topics.image is not None, topics.fps, _PATIENCE)
            yield from (_frame(topics, depth, picture) for depth, picture, _ in pairs)
        if not bag.whole:
            raise cut_short(path)

    return Stream(frames(), str(path), bag.count(topics.depth), topics.notes)


def _shots(bag: Bag, topics: Topics) -> Iterator[Shot]:
    names = [topics.depth, topics.image] if topics.image else [topics.depth]
    delays_s = [first.arrival_s - topics.time_s(first) for first in map(bag.first, names)]
    one_clock = max(delays_s) - min(delays_s) < _SAME_CLOCK_S
    for message in bag.messages(*names):
        time_s = topics.time_s(message) if one_clock else message.arrival_s
        yield Shot(message.topic == topics.depth, time_s, message)


def _frame(topics: Topics, depth: Message, picture: Message | None) -> Frame:
    steps = pixels_of(depth.content)
    depth_mm = in_mm(steps, 1000 if steps.dtype.kind == "f" else topics.mm_per_step)  # Floats are metres.
    color = pixels_of(picture.content) if picture else None
    return topics.calibration.frame(depth_mm, color, topics.time_s(depth))
