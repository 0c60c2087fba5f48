"""VRML 2, as in the BU-3DFE database, and the VRML 1 of older scanners."""

from dataclasses import dataclass, field, replace
from urllib.parse import unquote

import numpy as np

from face3d.core.scan import ImageLoader, Scan
from face3d.core.transform import compose, rotation_of
from face3d.io.scans.folder import Folder
from face3d.io.scans.limits import check_limit, malformed
from face3d.io.scans.meshes import Polygons, as_colors, as_indices, painted, terminated_sizes, texture_of
from face3d.io.scans.scenes import Tally, placed
from face3d.io.scans.vrml_nodes import Node, parse_nodes

_GROUPS = {
    "Separator",
    "TransformSeparator",
    "Group",
    "Anchor",
    "WWWAnchor",
    "Collision",
    "Billboard",
    "Shape",
}
_DEEPEST = 100


@dataclass
class _State:
    """What the nodes met so far give to the next shape."""

    to_scene: np.ndarray = field(default_factory=lambda: np.eye(4))
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    uv: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    uv_transform: Node | None = None
    image: ImageLoader | None = None
    colors: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    binding: str = "OVERALL"


def read(data: bytes, folder: Folder) -> Scan:
    """Read face sets and point sets, in the scene's coordinates, with their colours and images."""
    if not data.lstrip().startswith((b"#VRML", b"#Inventor")):
        raise malformed("a file that starts with #VRML", data)
    scene = _Scene(folder, is_first_version=b"V2" not in data[:12].upper() or b"Inventor" in data[:12])
    scene.visit(parse_nodes(data), _State(), 0)
    return placed(scene.shapes)


class _Scene:
    """Walks the nodes. In VRML 1 a node affects those after it; in VRML 2, those within or beside it."""

    def __init__(self, folder: Folder, is_first_version: bool) -> None:
        self.folder, self.is_first_version = folder, is_first_version
        self.shapes: list[tuple[Scan, np.ndarray]] = []
        self.visits, self.tally = 0, Tally()

    def visit(self, node: Node, state: _State, depth: int) -> None:
        self.visits += 1
        check_limit(self.visits, "parts")
        if depth > _DEEPEST:
            raise malformed(f"nodes at most {_DEEPEST} deep", node.kind)
        if node.kind in _GROUPS or (node.kind == "Transform" and not self.is_first_version):
            state = state if node.kind == "Group" and self.is_first_version else replace(state)
        self._apply(node, state)
        for child in _shown(node):
            self.visit(child, state, depth + 1)
        if node.kind in ("IndexedFaceSet", "PointSet") and len(state.points):
            shape = _mesh(node, state) if node.kind == "IndexedFaceSet" else _cloud(state)
            self.tally.add(shape.vertices, shape.triangles)
            self.shapes.append((shape, state.to_scene))

    def _apply(self, node: Node, state: _State) -> None:
        match node.kind:
            case "Transform" | "Translation" | "Rotation" | "Scale":
                state.to_scene = state.to_scene @ _to_parent(node)
            case "MatrixTransform":
                state.to_scene = state.to_scene @ node.vector("matrix", *np.eye(4).flat).reshape(4, 4).T
            case "Coordinate" | "Coordinate3":
                state.points = node.rows("point", 3)
            case "TextureCoordinate" | "TextureCoordinate2":
                state.uv = node.rows("point", 2)
            case "TextureTransform":
                state.uv_transform = node
            case "ImageTexture" | "Texture2":
                name = node.words.get("url", node.words.get("filename"))
                state.image = (
                    self.folder.image(name if self.folder.find(name) else unquote(name)) if name else None
                )
            case "Color":
                state.colors, state.binding = node.rows("color", 3), "PER_VERTEX"
            case "Material" if self.is_first_version:
                state.colors = node.rows("diffuseColor", 3)
            case "MaterialBinding":
                state.binding = node.words.get("value", "OVERALL")


def _shown(node: Node) -> list[Node]:
    if node.kind == "Switch":
        choice = node.vector("whichChoice", *node.vector("whichChild", -1))[0]
        return [child for index, child in enumerate(node.nodes) if choice in (index, -3)]
    if node.kind == "LOD":
        return node.nodes[:1]
    if node.kind == "Shape":
        return sorted(node.nodes, key=lambda child: child.kind != "Appearance")
    return (
        node.nodes if node.kind in {*_GROUPS, "Transform", "Appearance", "IndexedFaceSet", "PointSet"} else []
    )


def _to_parent(node: Node) -> np.ndarray:
    turn, tilt = (node.vector(name, 0, 0, 1, 0) for name in ("rotation", "scaleOrientation"))
    axes, scale = rotation_of(tilt[:3], tilt[3]), node.vector("scale", *node.vector("scaleFactor", 1, 1, 1))
    linear, centre = rotation_of(turn[:3], turn[3]) @ (axes * scale) @ axes.T, node.vector("center", 0, 0, 0)
    return compose(linear, node.vector("translation", 0, 0, 0) + centre - linear @ centre)


def _cloud(state: _State) -> Scan:
    return Scan(
        state.points, colors=as_colors(state.colors) if len(state.colors) == len(state.points) else None
    )


def _mesh(node: Node, state: _State) -> Scan:
    indices = as_indices(node.rows("coordIndex", 1)[:, 0])
    polygons, corners = Polygons(sizes := terminated_sizes(indices)), indices != -1

    def of_corners(*names: str) -> np.ndarray:
        own = next((node.rows(name, 1)[:, 0] for name in names if len(node.rows(name, 1)) > 1), indices)
        if len(own) < len(indices) - 1:
            raise malformed(f"{names[0]} to be as long as coordIndex", len(own))
        return polygons.of_corners(np.resize(as_indices(own), len(indices))[corners])

    triangles = polygons.of_corners(indices[corners])
    texture = texture_of(_uv(state), of_corners("texCoordIndex", "textureCoordIndex"), [state.image])
    mesh = Scan(state.points, triangles, texture=texture)
    if not len(state.colors) or not state.binding.startswith(("PER_VERTEX", "PER_FACE")):
        return mesh
    if node.words.get("colorPerVertex") == "FALSE" or "FACE" in state.binding:
        listed = as_indices(np.concatenate([node.rows("colorIndex", 1), node.rows("materialIndex", 1)])[:, 0])
        rows = polygons.of_faces(
            listed[: len(sizes)] if len(listed) >= len(sizes) else np.arange(len(sizes))
        )[:, None]
    else:
        rows = of_corners("colorIndex", "materialIndex")
    return painted(mesh, as_colors(state.colors).take(rows, axis=0, mode="clip"))


def _uv(state: _State) -> np.ndarray:
    """Return the texture coordinates: shifted, turned and scaled, in that order, as VRML 2 defines."""
    node = state.uv_transform
    if node is None:
        return state.uv
    centre, scale = node.vector("center", 0, 0), node.vector("scale", 1, 1)
    turn = rotation_of(np.array([0, 0, 1]), node.vector("rotation", 0)[0])[:2, :2]
    return (state.uv + node.vector("translation", 0, 0) + centre) @ turn.T * scale - centre
