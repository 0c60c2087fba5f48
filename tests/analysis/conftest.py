import numpy as np
import pytest

from face3d.core.names import indices
from face3d.io.scans import write_ply
from face3d.training.simulate import Simulator, Traits

from .made_up import write_points


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Ten scans from a lab whose mouth corners are 4 mm wide of face3d's, and which marks the cheek."""
    folder, simulator = tmp_path_factory.mktemp("lab"), Simulator(seed=3)
    for number in range(10):
        person = simulator.person(Traits("adult", "neutral", "open", "none", beard=False))
        scan, truth = simulator.scan(person, faults=False)
        write_ply(folder / f"p{number}.ply", scan)

        def on_skin(place, scan=scan):
            return scan.vertices[np.linalg.norm(scan.vertices - place, axis=1).argmin()]

        if number == 0:
            between = truth.points[indices("cheilion_l", "exocanthion_l")].mean(axis=0)
            cheek = np.linalg.norm(scan.vertices - between - (8, 0, 10), axis=1).argmin()
        points = {
            "pronasale": truth["pronasale"],
            "ch_R": on_skin(truth["cheilion_r"] + (-4, 0, -1)),
            "ch_L": on_skin(truth["cheilion_l"] + (4, 0, -1)),
            'left cheek, "top" <1>': scan.vertices[cheek],
            "eyeball": (truth["exocanthion_r"] + truth["endocanthion_r"]) / 2 - (0, 0, 9),
        }
        write_points(folder / f"p{number}.csv", points)
    return folder
