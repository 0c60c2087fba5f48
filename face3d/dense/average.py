"""The average face, laid on a found one."""

import numpy as np

from face3d.core.scan import Scan
from face3d.dense.registration import scan_to_template
from face3d.dense.template import load_template
from face3d.face import Face


def average_face(face: Face) -> Scan:
    """Return the average face as a mesh with a face's pose and size, in that face's coordinates and unit."""
    template = load_template()
    average = Scan(template.vertices, template.topology.triangles.copy(), name="average face")
    return average.transformed(np.linalg.inv(scan_to_template(face)))
