"""Where a face might be, and at what scale."""

from face3d.detect.nose import Candidates, nose_candidates

__all__ = ["Candidates", "nose_candidates"]
