"""Azure Kinect recordings, and the live camera against a stand-in for pyk4a."""

import json
import sys
from fractions import Fraction
from unittest.mock import MagicMock

import numpy as np
import pytest
from stream_samples import cut, play, play_until_broken, ramp, shared, tint, tint_number

import face3d
from face3d import InputError
from face3d.core.transform import apply
from face3d.streams.sources.azure import factory_calibration


def calibration_json(color_height=3072):
    def camera(place, width, height, translation):
        terms = [0.5, 0.6, 0.4, 0.45, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0, 0, 0.002, 0.001]
        return {
            "Location": f"CALIBRATION_CameraLocation{place}",
            "Intrinsics": {"ModelParameters": terms},
            "Rt": {"Rotation": [0, -1, 0, 1, 0, 0, 0, 0, 1], "Translation": translation},
            "SensorWidth": width,
            "SensorHeight": height,
        }

    cameras = [camera("D0", 1024, 1024, [0, 0, 0]), camera("PV0", 4096, color_height, [-0.032, 0, 0.004])]
    return json.dumps({"CalibrationInformation": {"Cameras": cameras}})


def write_mkv(path, count=6, titles=("COLOR", "DEPTH", "IR"), without_color=(), pixel_format=b"b16g"):
    av = pytest.importorskip("av")
    with av.open(str(path), "w", format="matroska", container_options={"allow_raw_vfw": "1"}) as container:
        tracks = {}
        for title in titles:
            track = tracks[title] = container.add_stream("mjpeg" if title == "COLOR" else "rawvideo", 25)
            track.width, track.height, track.pix_fmt = 64, 48, "yuvj422p" if title == "COLOR" else "gray16be"
            track.metadata.update(title=title, K4A_COLOR_MODE="MJPG_720P", K4A_DEPTH_MODE="NFOV_2X2BINNED")
        container.add_attachment("calibration.json", "application/octet-stream", calibration_json().encode())
        for n in range(count):
            images = {
                "COLOR": (tint(n), "rgb24"),
                "DEPTH": (ramp(n), "gray16le"),
                "IR": (ramp(50 + n), "gray16le"),
            }
            for title, track in tracks.items():
                if title != "COLOR" or n not in without_color:
                    picture = av.VideoFrame.from_ndarray(*images[title])
                    picture.pts, picture.time_base = n, Fraction(1, 25)
                    container.mux(track.encode(picture))
    # FFmpeg's muxer leaves the pixel format blank, after the counts of planes and bits.
    counts = b"\xff\xff\x01\x00\x10\x00"
    path.write_bytes(path.read_bytes().replace(counts + bytes(4), counts + pixel_format))
    return path


def test_the_factory_calibration_is_scaled_cropped_and_reordered():
    cameras = factory_calibration(calibration_json() + "\0", "NFOV_UNBINNED", "720P")
    depth, color = cameras.camera, cameras.color_camera
    assert (depth.fx, depth.fy, depth.cx, depth.cy) == pytest.approx((409.6, 460.8, 319.5, 433.9))
    assert (color.fx, color.fy, color.cx, color.cy) == pytest.approx((512, 432, 639.5, 455.5))
    assert depth.distortion == (0.01, 0.02, 0.001, 0.002, 0.03, 0.04, 0.05, 0.06)
    assert apply(cameras.depth_to_color, np.array([100, 0, 600])) == pytest.approx([-32, 100, 604])
    early = factory_calibration(calibration_json(2304), "NFOV_UNBINNED", "720P").color_camera
    assert (early.fy, early.cy) == pytest.approx((0.45 * 720, 0.6 * 720 - 0.5))
    with pytest.raises(InputError, match=r"camera mode among.*received PASSIVE_IR"):
        factory_calibration(calibration_json(), "PASSIVE_IR", None)


def test_a_recording_pairs_its_tracks_though_colour_frames_are_missing(tmp_path):
    path = write_mkv(tmp_path / "a:b.MKV", without_color=[0, 3])
    played = play(path)
    assert [frame.time_s for frame in played] == pytest.approx(np.arange(6) / 25)
    assert all(np.array_equal(frame.depth_mm, ramp(n)) for n, frame in enumerate(played))
    assert [None if f.color is None else tint_number(f.color) for f in played] == [None, 1, 2, None, 4, 5]
    infrared = play(path, image="infrared")[2]
    assert np.array_equal(infrared.color, ramp(52)) and infrared.color_camera is None


def test_infrared_stands_in_where_there_is_no_colour(tmp_path):
    assert np.array_equal(play(write_mkv(tmp_path / "a.mkv", titles=["DEPTH", "IR"]))[0].color, ramp(50))


def test_a_truncated_recording_gives_the_frames_before(tmp_path):
    played = play_until_broken(cut(write_mkv(tmp_path / "a.mkv", 10), 0.69), "cut short")
    assert [frame.depth_mm[0, 0] for frame in played] == list(range(600, 670, 10))


def test_other_videos_are_refused(tmp_path):
    with pytest.raises(InputError, match="Expected a DEPTH track"):
        face3d.open_stream(write_mkv(tmp_path / "a.mkv", titles=["COLOR"]))
    with pytest.raises(InputError, match="Expected 16-bit depth"):
        face3d.open_stream(write_mkv(tmp_path / "a.mkv", pixel_format=bytes(4)))
    (tmp_path / "a.mkv").write_bytes(b"not a video")
    with pytest.raises(InputError, match="expected an Azure Kinect recording"):
        face3d.open_stream(tmp_path / "a.mkv")


def test_a_real_recording_agrees_with_the_sdk():
    pytest.importorskip("av")
    (frame,) = play(shared("formats/data/azure-kinect-recording.mkv"))
    lens = frame.camera
    assert (lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx(
        (504.608, 504.733, 332.781, 348.830), abs=1e-3
    )
    pixel = frame.color_camera.project(apply(frame.depth_to_color, np.array([100, 50, 600])))
    assert pixel == pytest.approx([708.951, 467.909], abs=1e-2)
    assert (frame.depth_mm.shape, frame.color.shape) == ((576, 640), (720, 1280, 3))


@pytest.fixture
def k4a(monkeypatch):
    driver = MagicMock(K4AException=type("K4AException", (Exception,), {}))
    driver.K4ATimeoutException = type("K4ATimeoutException", (driver.K4AException,), {})
    driver.connected_device_count.return_value = 1
    driver.PyK4A.return_value.calibration_raw = calibration_json()
    monkeypatch.setitem(sys.modules, "pyk4a", driver)
    return driver


@pytest.mark.parametrize(
    ("failure", "message"), [("K4AException", "the camera failed"), ("K4ATimeoutException", "no frame came")]
)
def test_a_live_camera_gives_rgb_until_it_is_unplugged(k4a, failure, message):
    bgra = np.dstack([tint(4)[..., ::-1], np.full((48, 64), 255, np.uint8)])
    capture = MagicMock(depth=ramp(4), color=bgra, depth_timestamp_usec=2_500_000)
    device = k4a.PyK4A.return_value
    device.get_capture.side_effect = [MagicMock(depth=None), capture, getattr(k4a, failure)]
    device.stop.side_effect = k4a.K4AException
    (frame,) = play_until_broken("azure-wide", f"after 1 frame. Azure Kinect: {message}")
    assert (frame.time_s, tint_number(frame.color), frame.camera.cx) == (2.5, 4, 255.5)
    device.stop.assert_called_once()


def test_an_absent_or_busy_camera_is_named(k4a):
    with pytest.raises(InputError, match="expected at least 2 connected, found 1"):
        face3d.open_stream("azure:1")
    k4a.PyK4A.return_value.start.side_effect = k4a.K4AException
    with pytest.raises(InputError, match="did not start"):
        face3d.open_stream("azure")
