import numpy as np
import pytest
import trimesh

from face3d import Camera, Photo, Scan
from face3d.core.closest import closest_points
from face3d.core.grid import mesh_of_grid
from face3d.core.scan import Texture
from face3d.core.transform import compose
from face3d.render.color_map import color_map
from face3d.render.height_map import Surface, height_map
from face3d.render.projection import project_photo
from face3d.render.window import COLOR, FINE, FRAME
from face3d.shape.face_map import FaceMap
from face3d.shape.placement import _mesh_near

SQUARE = np.array([[-50.0, -50, 0], [50, -50, 0], [-50, 50, 0], [50, 50, 0]])
HALVES = np.array([[0, 1, 2], [1, 3, 2]])
INSIDE = np.abs(COLOR.xy).max(axis=2) < 45


@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_sphere_shows_its_front(as_cloud):
    ball = trimesh.creation.icosphere(5, 50)
    surface = Surface(Scan(ball.vertices), 1.8) if as_cloud else Surface(Scan(ball.vertices, ball.faces))
    height, radius = height_map(surface, compose(np.eye(3), (0, 0, -50)), FINE), np.hypot(*FINE.xy.T).T
    assert np.abs(height[radius < 35] - (np.sqrt(2500 - radius[radius < 35] ** 2) - 50)).max() < 0.1
    assert np.isnan(height[radius > 54]).all()


def test_a_textures_v_runs_up_and_each_triangle_has_its_own_image():
    ramp = np.repeat(np.linspace(255, 0, 256).astype(np.uint8)[:, None, None], 256, 1)
    images = [lambda side: ramp * np.uint8([1, 0, 0]), lambda side: ramp * np.uint8([0, 1, 0])]
    texture = Texture(SQUARE[:, :2] / 100 + 0.5, HALVES, np.array([0, 1]), images)
    image = color_map(Surface(Scan(SQUARE, HALVES, texture=texture)), np.eye(4))
    assert np.abs(image.sum(axis=2) - 2.55 * (COLOR.xy[..., 1] + 50))[INSIDE].max() < 2
    assert not image[INSIDE & (COLOR.xy.sum(axis=2) > 5), 0].any()
    assert np.isnan(image[0, 0]).all()


def test_a_photo_does_not_colour_what_it_could_not_see():
    blocker = SQUARE * 0.1 + (0, 0, 200)
    surface = Surface(Scan(np.vstack([SQUARE, blocker]), np.vstack([HALVES, HALVES + 4])))
    columns = np.tile(np.arange(201.0), (201, 1))
    photo = Photo(columns, Camera(400, 400, 100, 100), compose(np.diag([1, -1, -1]), (0, 0, 400)))
    image = project_photo(photo, surface, np.eye(4), height_map(surface, np.eye(4), COLOR))[..., 0]
    from_middle = np.abs(COLOR.xy).max(axis=2)
    assert np.isnan(image[from_middle < 8]).all()
    assert np.allclose((image - 100 - COLOR.xy[..., 0])[INSIDE & (from_middle > 13)], 0, atol=0.05)


def test_the_mesh_near_some_points_holds_their_closest_points():
    rng, (x, y) = np.random.default_rng(0), FRAME.xy.transpose(2, 0, 1)
    height = np.float32(12 * np.sin(x / 7) * np.cos(y / 9) + 30 * (x > 20))
    seen = FaceMap(FRAME, height, rng.random(FRAME.shape) > 0.1)
    places = np.dstack([x, y, height]).reshape(-1, 3)[::61] + rng.normal(0, 2, (126, 3))
    vertices, triangles = _mesh_near(seen, places)
    found = closest_points(vertices, triangles, places, 5)
    assert np.isfinite(vertices[:, 0]).mean() < 0.6
    expected = closest_points(*mesh_of_grid(seen.points, FRAME.step_mm), places, 5)
    assert np.allclose(found, expected, atol=1e-3, equal_nan=True)


def test_closest_points_agree_with_brute_force():
    ball = trimesh.creation.icosphere(2, 20)
    places = np.random.default_rng(0).normal(0, 12, (60, 3))
    expected, distances, _ = trimesh.proximity.closest_point_naive(ball, places)
    found = closest_points(ball.vertices, np.int32(ball.faces), places, 6)
    assert np.array_equal(np.isfinite(found[:, 0]), distances < 6)
    assert np.allclose(found[distances < 6], expected[distances < 6], atol=1e-3)
