import time

import numpy as np
import pytest

import face3d

playback = pytest.importorskip("face3d_viewer.playback")

BLANK = face3d.Frame(np.zeros((8, 8), np.uint16), face3d.Camera(50, 50, 4, 4))


def playing(monkeypatch, open_stream):
    monkeypatch.setattr(face3d, "open_stream", lambda source: open_stream())
    return playback.Playback("film")


def test_stepping_back_is_bounded_and_the_end_leads_to_the_start(monkeypatch):
    count = playback.KEPT + 5
    film = playing(monkeypatch, lambda: face3d.Stream((BLANK for _ in range(count)), "film"))
    for _ in range(count + 3):
        film.step(1)
    assert film.at_end and film.moment.number == count and not film.advance()
    for _ in range(playback.KEPT - 1):
        film.step(-1)
    with pytest.raises(face3d.InputError, match="Press Home"):
        film.step(-1)
    assert film.moment.number == 6
    while not film.at_end:
        film.step(1)
    film.toggle()
    assert film.playing and film.moment.number == 1


def test_a_live_camera_has_a_rate_and_leaves_its_last_frame_when_unplugged(monkeypatch):
    def camera():
        for _ in range(10_000):
            time.sleep(0.002)
            if unplugged:
                raise OSError("unplugged")
            yield BLANK

    unplugged = False
    live = playing(monkeypatch, lambda: face3d.LiveStream(camera()))
    assert live.advance() and live.advance() and live.rate > 0
    unplugged = True
    with pytest.raises(face3d.StreamError, match="unplugged"):
        while live.advance():
            pass
    assert not live.playing and live.moment.frame.camera is BLANK.camera
    live.close()
