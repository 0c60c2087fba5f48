"""Folders of images: face3d's own, Open3D's, TUM's, BIWI's and fakenect's."""

import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from stream_samples import (
    CAMERA,
    cut,
    frames,
    play,
    play_until_broken,
    ramp,
    shared,
    tint,
    tint_number,
    write_fakenect,
)

import face3d
from face3d import InputError
from face3d.core.transform import compose

INTRINSICS = {"fx": 60, "fy": 61, "cx": 31.5, "cy": 23.5}


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


def plain_folder(folder, record=INTRINSICS, names=("0", "1", "2"), file="camera.json"):
    for number, name in enumerate(names):
        save(folder / "depth" / f"{name}.png", ramp(number))
    (folder / file).write_text(json.dumps(record))
    return folder


def test_a_recording_plays_back_with_its_cameras_and_times(tmp_path):
    lens = face3d.Camera(60, 61, 31.5, 23.5, (0.1, -0.02), mirrored=True)
    pose = compose(np.eye(3), [30, 1, 2])
    sent = [face3d.Frame(ramp(n), lens, tint(n, 30, 40), n / 7, CAMERA, pose, "left") for n in range(3)]
    sent[2] = replace(sent[2], camera=CAMERA)
    assert face3d.write_recording(sent, tmp_path / "take") == 3
    for number, (before, after) in enumerate(zip(sent, play(tmp_path / "take"), strict=True)):
        assert np.array_equal(after.depth_mm, before.depth_mm)
        assert (after.camera, after.color_camera, after.camera_name) == (before.camera, CAMERA, "left")
        assert np.array_equal(after.depth_to_color, pose)
        assert (after.time_s, tint_number(after.color)) == (before.time_s, number)


def test_infrared_is_kept_exactly_and_invalid_depth_becomes_zero(tmp_path):
    depth = ramp(0).astype(np.float32)
    depth[0, :4] = np.nan, np.inf, -1, 1e6
    face3d.write_recording([face3d.Frame(depth, CAMERA, ramp(90))], tmp_path)
    (frame,) = play(tmp_path)
    assert np.array_equal(frame.color, ramp(90))
    assert frame.depth_mm[0, :5].tolist() == [0, 0, 0, 0, 604]


def test_depth_in_metres_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match=r"look like metres.*Multiply the depth by 1000"):
        face3d.write_recording([face3d.Frame(ramp(0) / 1000, CAMERA, ramp(90))], tmp_path)
    assert not any(tmp_path.iterdir())


def test_an_interrupted_recording_keeps_its_frames_and_is_not_recorded_over(tmp_path):
    def interrupted():
        yield from frames(2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        face3d.write_recording(interrupted(), tmp_path)
    with pytest.raises(InputError, match="new or empty folder"):
        face3d.write_recording(frames(1), tmp_path)
    assert [frame.time_s for frame in play(tmp_path)] == [5, 5 + 1 / 30]


@pytest.mark.parametrize("damage", [lambda path: cut(path, 0.5), lambda path: path.unlink()])
def test_a_folder_that_lost_its_end_gives_the_frames_before(tmp_path, damage):
    face3d.write_recording(frames(4), tmp_path)
    damage(tmp_path / "depth" / "000003.png")
    assert len(play_until_broken(tmp_path, "after 3 frames.*cut short")) == 3


def test_open3d_intrinsics_are_by_column_and_their_scale_is_per_metre(tmp_path):
    matrix = [60, 0, 0, 0, 61, 0, 31.5, 23.5, 1]
    record = {"width": 64, "height": 48, "intrinsic_matrix": matrix, "depth_scale": 4000, "fps": 15}
    played = play(plain_folder(tmp_path, record | {"depth_format": "Z16"}, file="intrinsic.json"))
    assert (played[1].camera, played[1].time_s) == (CAMERA, 1 / 15)
    assert np.allclose(played[1].depth_mm, ramp(1) / 4)


def test_images_pair_by_number_in_numerical_order(tmp_path):
    plain_folder(tmp_path, names=["depth_2", "depth_9", "depth_10"])
    (tmp_path / "depth" / "._depth_1.png").write_bytes(b"a Mac's resource fork")
    for number in (2, 10):
        save(tmp_path / "rgb" / f"rgb_{number:03d}.jpg", tint(number))
        save(tmp_path / "ir" / f"{number}.png", ramp(number))
    played = play(tmp_path)
    assert [frame.depth_mm[0, 0] for frame in played] == [600, 610, 620]
    assert (tint_number(played[0].color), played[1].color, tint_number(played[2].color)) == (2, None, 10)
    assert np.array_equal(play(tmp_path, image="infrared")[2].color, ramp(10))
    assert play(tmp_path, image="none")[0].color is None


@pytest.mark.parametrize("pinhole", [INTRINSICS, {"intrinsic_matrix": [60, 0, 0, 0, 61, 0, 31.5, 23.5, 1]}])
@pytest.mark.parametrize(
    "lens",
    [
        {"k1": 0.1, "K3": 0.2},
        *({key: [[0.1, 0, 0, 0, 0.2]]} for key in ("distortion", "dist_coeffs", "distCoeffs", "D")),
    ],
)
def test_distortion_is_understood_under_its_usual_names(tmp_path, pinhole, lens):
    notes = {"sensor": "ours", "distance_mm": 600, "unit": "mm", "flipped": False, "frame_rate": 10}
    last = play(plain_folder(tmp_path, pinhole | lens | notes))[-1]
    assert (last.camera, last.time_s) == (replace(CAMERA, distortion=(0.1, 0, 0, 0, 0.2)), 0.2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fx": 0.5}, "intrinsics in pixels"),
        ({"format_version": 2}, "Update face3d"),
        ({"mirrored": "false"}, "without quotes"),
        ({"mirror": True}, "Expected the key 'mirrored'"),
        ({"flip_x": True}, "Expected the key 'mirrored'"),
        ({"radial_distortion": [0.1]}, "Expected the key 'distortion'"),
        ({"distrotion": [0.1]}, "Expected the key 'distortion'"),
        ({"distortion": {"k1": 0.1}}, "distortion as a list"),
        ({"distortion": [0.1], "k1": 0.2}, "received both"),
        ({"distortion": [0.1], "D": [0.2]}, "Expected one 'distortion'"),
        ({"k1": 0.1, "k2": 0.1, "k3": 0.1, "k4": 0.1}, "fisheye"),
        ({"D": [0.1] * 4, "distortion_model": "equidistant"}, "Brown-Conrady lens, received equidistant"),
        ({"skew": 0.5}, "without skew"),
        ({"depth_units": 0.00025}, "Expected the key 'depth_scale'"),
        ({"unit": "m"}, "Expected the key 'depth_scale'"),
        ({"timestamps_ms": [0, 1, 2]}, "Expected the key 'timestamps_s'"),
        ({"rgb_intrinsics": {"fx": 60}}, "Expected the key 'color_camera'"),
        ({"extrinsics": [1]}, "Expected the key 'depth_to_color'"),
        ({"color_camera": INTRINSICS | {"depth_scale": 4000}}, "beside color_camera"),
        ({"imageWidth": 640, "imageHeight": 480}, "but the depth image has"),
        ({"depth_scale": 0.001}, "steps per metre"),
        ({"fps": 0}, "positive fps"),
        ({"timestamps_s": [0, 1]}, "each of the 3 depth images, received 2"),
        ({"timestamps_s": [0, 1, float("nan")]}, "finite timestamps_s"),
        ({"depth_to_color": np.eye(4).tolist()}, "without color_camera"),
        ({"width": 640, "height": 480}, r"\(640, 480\), but the depth image has \(64, 48\)"),
    ],
)
def test_a_wrong_camera_json_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        face3d.open_stream(plain_folder(tmp_path, INTRINSICS | change))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "camera.json").unlink(), "Write a camera.json"),
        (lambda folder: cut(folder / "camera.json", 0.5), "expected a JSON object"),
        (lambda folder: plain_folder(folder, {"fx": 60}), "'fy' is missing"),
        (
            lambda folder: plain_folder(folder, {"intrinsic_matrix": [60, 0, 31, 0, 61, 23, 0, 0, 1]}),
            "by column",
        ),
        (lambda folder: save(folder / "depth" / "0.png", tint(0)), "8-bit picture"),
        (lambda folder: (folder / "depth" / "0.png").unlink(), "there are none"),
        (lambda folder: save(folder / "color" / "7.png", tint(0)), "numbered like their depth images"),
        (lambda folder: save(folder / "color" / "0.png", tint(0, 20, 20)), "color_camera and depth_to_color"),
        (lambda folder: (folder / "depth").rename(folder / "other"), "expected an .mkv, .bag"),
    ],
)
def test_a_wrong_folder_is_refused(tmp_path, damage, message):
    damage(plain_folder(tmp_path, names=["0"]))
    with pytest.raises(InputError, match=message):
        face3d.open_stream(tmp_path)


def test_unknown_sources_and_images_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such file or folder, nor a camera among kinect"):
        face3d.open_stream(str(tmp_path / "kinect"))
    with pytest.raises(InputError, match=r"no color image\. Choose among auto, none"):
        face3d.open_stream(plain_folder(tmp_path), image="color")
    with pytest.raises(InputError, match="Expected an image among"):
        face3d.open_stream(tmp_path, image="rgb")


def test_a_folder_named_like_a_camera_is_played(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain_folder(tmp_path / "azure")
    assert len(play("azure")) == 3


def test_a_real_folder_plays():
    played = play(shared("real/frames/streams/mannequin"))
    assert (len(played), played[1].time_s, played[1].color.shape[:2]) == (
        90,
        0.0224,
        played[1].depth_mm.shape,
    )


def tum_folder(folder, title="# file: 'rgbd_dataset_freiburg3_sitting.bag'"):
    for name, times, image in (("depth", (1.0, 1.033, 1.2), ramp), ("rgb", (0.99, 1.02, 1.05), tint)):
        for number, time_s in enumerate(times):
            save(folder / name / f"{time_s}.png", image(number, 480, 640))
        rows = [title, "", *(f"{time_s} {name}/{time_s}.png" for time_s in times)]
        (folder / f"{name}.txt").write_text("\r\n".join(rows), encoding="utf-8-sig")
    return folder


def test_tum_pairs_by_time_and_has_5000_steps_a_metre(tmp_path):
    played = play(tum_folder(tmp_path))
    assert [frame.time_s for frame in played] == [1.0, 1.033, 1.2]
    assert (tint_number(played[0].color), tint_number(played[1].color), played[2].color) == (0, 1, None)
    assert np.allclose(played[1].depth_mm, ramp(1, 480, 640) / 5)
    assert (played[0].camera.fx, played[0].camera_name) == (535.4, "colour camera")


def test_tum_from_another_sensor_says_so_or_takes_a_camera_json(tmp_path):
    with face3d.open_stream(tum_folder(tmp_path, "# depth maps")) as stream:
        assert "typical" in stream.notes[0]
        assert next(stream).camera.fx == 525
    (tmp_path / "camera.json").write_text(json.dumps(INTRINSICS | {"depth_scale": 1000}))
    first = play(tmp_path)[0]
    assert (first.camera, first.depth_mm[0, 0]) == (CAMERA, 600)


def test_tum_names_a_missing_image_and_a_wrong_line(tmp_path):
    (tum_folder(tmp_path) / "depth" / "1.2.png").unlink()
    assert len(play_until_broken(tmp_path, r"1\.2\.png.*missing")) == 2
    (tmp_path / "depth.txt").write_text("1,0 depth/1.0.png")
    with pytest.raises(InputError, match="line 1: expected seconds and a path"):
        face3d.open_stream(tmp_path)


def biwi_folder(folder):
    calibration = "{} 0 2\n0 {} 1\n0 0 1\n\n0 0 0 0\n\n0 -1 0\n1 0 0\n0 0 1\n\n{} 0 0\n\n4 2"
    (folder / "depth.cal").write_text(calibration.format(570, 571, 0))
    (folder / "rgb.cal").write_text(calibration.format(510, 511, -24))
    for number in (3, 6):
        runs = struct.pack("<2i 2i2h 2ih 2i", 4, 2, 1, 2, 700, 701, 2, 1, 900 + number, 2, 0)
        (folder / f"frame_{number:05d}_depth.bin").write_bytes(runs)
        save(folder / f"frame_{number:05d}_rgb.png", tint(number))
    return folder


def test_biwi_decodes_runs_and_keeps_colour_as_a_second_camera(tmp_path):
    _, frame = play(biwi_folder(tmp_path))
    assert frame.depth_mm.tolist() == [[0, 700, 701, 0], [0, 906, 0, 0]]
    assert (frame.time_s, tint_number(frame.color)) == (0.2, 6)
    assert (frame.camera, frame.color_camera.fy) == (face3d.Camera(570, 571, 2, 1), 511)
    assert np.allclose(frame.depth_to_color, compose(np.eye(3), [-24, 0, 0]))


def test_damaged_biwi_files_are_named(tmp_path):
    cut(biwi_folder(tmp_path) / "frame_00006_depth.bin", 0.6)
    assert len(play_until_broken(tmp_path, "frame_00006_depth.bin.*cut short")) == 1
    (tmp_path / "frame_00003_depth.bin").write_bytes(struct.pack("<2i", 10**6, 10**6))
    with pytest.raises(InputError, match="up to 4096 pixels a side"):
        face3d.open_stream(tmp_path)
    cut(tmp_path / "depth.cal", 0.5)
    with pytest.raises(InputError, match="expected a BIWI calibration"):
        face3d.open_stream(tmp_path)


def test_a_real_biwi_frame_has_its_head_where_the_database_says():
    folder = shared("formats/data/biwi")
    (frame,) = play(folder)
    centre = np.loadtxt(folder / "frame_00006_pose.txt")[3]
    column, row = frame.camera.project(centre).round().astype(int)
    assert 20 < centre[2] - frame.depth_mm[row, column] < 130


def test_fakenect_turns_little_endian_disparity_into_millimetres(tmp_path):
    with face3d.open_stream(write_fakenect(tmp_path / "take", 3)) as stream:
        first, *rest = stream
    assert (stream.frame_count, len(rest), first.time_s, first.color) == (3, 2, 100.002, None)
    assert first.depth_mm[0, :2] == pytest.approx([0, 705.9], abs=0.1)
    assert first.camera.fx == pytest.approx(575.8, abs=0.1)
    assert "typical" in stream.notes[0]


def test_fakenect_uses_the_devices_constants_and_gives_colour_on_request(tmp_path):
    folder = write_fakenect(tmp_path / "take", 3)
    plane = {"dcmos_emitter_distance": 7.5, "reference_distance": 120, "reference_pixel_size": 0.1}
    device = {"const_shift": 149.625, "reg_info": {"zero_plane_info": plane}}
    (folder / "device.json").write_text(json.dumps(device))
    played = play(folder, image="color")
    assert (played[0].depth_mm[1, 1], played[0].camera.fx) == pytest.approx((1200, 600))
    assert [tint_number(frame.color) for frame in played] == [0, 1, 2]


def test_an_interrupted_fakenect_recording_gives_the_frames_before(tmp_path):
    folder = write_fakenect(tmp_path / "take", 3)
    cut(folder / "INDEX.txt", 0.97)
    assert len(play_until_broken(folder, "INDEX.txt: the recording is cut short")) == 2
    cut(next(folder.glob("d-*-1.pgm")), 0.5)
    assert len(play_until_broken(folder, "raw Kinect depth image.*cut short")) == 1
    (folder / "INDEX.txt").write_text("A list of something else\n")
    with pytest.raises(InputError, match="expected names such as"):
        face3d.open_stream(folder)


@pytest.mark.parametrize(
    ("fx", "message"),
    [("60,\n// measured", "line 2 breaks"), ("null", "a number for fx, received None"), ("NaN", "finite")],
)
def test_a_slip_in_a_typed_camera_json_is_named(tmp_path, fx, message):
    (plain_folder(tmp_path) / "camera.json").write_text(f'{{"fy": 61, "cx": 31, "cy": 23, "fx": {fx}}}')
    with pytest.raises(InputError, match=message):
        face3d.open_stream(tmp_path)


def test_a_part_of_a_recording_leads_to_its_folder(tmp_path):
    with pytest.raises(InputError, match=r"a part of one\. Name the folder"):
        face3d.open_stream(plain_folder(tmp_path) / "depth")
