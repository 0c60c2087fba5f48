"""What all live sources share, and pairing by time."""

import itertools
import sys
import threading
import time

import numpy as np
import pytest
from stream_samples import frames

import face3d
from face3d.core.errors import MissingExtraError
from face3d.streams.sources.timestamps import GAP_PER_PERIOD, Shot, paired


def test_a_slow_reader_gets_the_newest_frame():
    sent, all_sent = frames(5), threading.Event()

    def camera():
        yield from sent
        all_sent.set()

    with face3d.LiveStream(camera()) as stream:
        assert all_sent.wait(30)
        assert [frame.time_s for frame in stream] == [sent[4].time_s]
    assert (stream.live, stream.delivered, stream.dropped) == (True, 1, 4)


def test_a_quick_reader_misses_nothing_and_the_cameras_own_error_reaches_it():
    sent, taken = frames(3), threading.Semaphore(0)

    def camera():
        for frame in sent:
            yield frame
            taken.acquire()
        raise RuntimeError("overheated")

    with face3d.LiveStream(camera()) as stream:
        for frame in sent:
            assert next(stream).time_s == frame.time_s
            taken.release()
        with pytest.raises(RuntimeError, match="overheated"):
            next(stream)
    assert stream.dropped == 0


def test_a_camera_may_reuse_its_arrays():
    (sent,), (kept,), overwritten = frames(1), frames(1), threading.Event()

    def camera():
        yield sent
        sent.depth_mm[:] = sent.color[:] = 0
        overwritten.set()

    with face3d.LiveStream(camera()) as stream:
        assert overwritten.wait(30)
        frame = next(stream)
    assert np.array_equal(frame.depth_mm, kept.depth_mm) and np.array_equal(frame.color, kept.color)


def test_a_cameras_number_is_refused_with_an_example():
    with pytest.raises(face3d.InputError, match='such as "realsense:0" for source, received int'):
        face3d.open_stream(0)


def test_a_silent_camera_breaks_the_stream():
    over = threading.Event()

    def camera():
        yield from frames(1)
        over.wait(30)

    with face3d.LiveStream(camera(), "my camera", timeout_s=0.3) as stream:
        next(stream)
        with pytest.raises(face3d.StreamError, match=r"after 1 frame. my camera: no frame came for 0\.3 s"):
            next(stream)
    over.set()


@pytest.mark.parametrize("end", [face3d.LiveStream.close, id], ids=["closed", "forgotten"])
def test_the_camera_is_released(end):
    released = threading.Event()

    def camera():
        try:
            for frame in itertools.cycle(frames(1)):
                yield frame
                time.sleep(0.005)
        finally:
            released.set()

    end(face3d.LiveStream(camera()))
    assert released.wait(30)


@pytest.mark.parametrize(
    ("items", "message"),
    [([], "there are none"), ([np.ones((4, 4))], "received ndarray"), (frames, "called generator")],
)
def test_a_camera_without_frames_is_refused(items, message):
    with pytest.raises(face3d.InputError, match=message):
        face3d.LiveStream(items)


@pytest.mark.parametrize(
    ("source", "module", "extra"),
    [
        ("kinect", "freenect", "kinect"),
        ("azure", "pyk4a", "azure"),
        ("realsense:1", "pyrealsense2", "realsense"),
        ("a.bag", "rosbags.rosbag1", "ros"),
        ("orbbec", "pyorbbecsdk", "orbbec"),
        ("a.mkv", "av", "formats"),
        ("a.r3d", "lzfse", "formats"),
    ],
)
def test_a_missing_driver_gives_its_install_line(source, module, extra, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    if "." in source:
        (tmp_path / source).touch()
    with pytest.raises(MissingExtraError, match=rf'pip install "face3d\[{extra}\]"'):
        face3d.open_stream(source)


@pytest.mark.parametrize("seed", range(5))
def test_each_depth_image_gets_the_nearest_picture_or_none(seed):
    random = np.random.default_rng(seed)
    depths = np.arange(60) / 30
    pictures = (depths + random.uniform(-0.03, 0.03))[random.random(60) > 0.2]
    shots = [Shot(True, time_s, time_s) for time_s in depths] + [
        Shot(False, time_s, time_s) for time_s in pictures
    ]
    pairs = list(paired(sorted(shots, key=lambda shot: shot.time_s), with_images=True))
    assert [depth for depth, _, _ in pairs] == list(depths)
    for depth, picture, _ in pairs:
        nearest = pictures[np.abs(pictures - depth).argmin()]
        assert picture == (nearest if abs(nearest - depth) <= GAP_PER_PERIOD / 30 else None)


def test_depth_waits_only_briefly_for_a_picture_that_never_comes():
    numbers = iter(range(100))
    assert next(paired((Shot(True, n / 30, n) for n in numbers), with_images=True)) == (0, None, 0)
    assert next(numbers) <= 4


@pytest.mark.parametrize("fps", [5, 6, 15, 24, 30, 90])
@pytest.mark.parametrize("lag", [-0.45, 0.3, 0.49])
def test_pictures_out_of_step_are_kept_at_every_rate_but_a_dropped_one_is_not_replaced(fps, lag, caplog):
    shots = [Shot(True, n / fps, n) for n in range(12)]
    shots += [Shot(False, (n + lag) / fps, n) for n in range(12)]
    shots.sort(key=lambda shot: shot.time_s)
    assert [picture for _, picture, _ in paired(shots, True)] == list(range(12))
    in_step = [Shot(is_depth, n / fps, n) for n in range(12) for is_depth in {True, n == 5}]
    assert fps == 90 or [picture for _, picture, _ in paired(in_step, True)][4:7] == [4, None, 6]
    assert not caplog.records


@pytest.mark.parametrize("count", [2, 70])
def test_pictures_on_another_clock_are_reported_once(count, caplog):
    shots = [Shot(is_depth, n / 30 + 100 * is_depth, n) for n in range(count) for is_depth in (True, False)]
    assert {picture for _, picture, _ in paired(shots, True)} == {None}
    assert ["on one clock" in record.message for record in caplog.records] == [True]
