"""Open3D windows in which to inspect and correct face3d's results. docs/viewer.md is the manual."""

from face3d_viewer.display import check_display
from face3d_viewer.inspector import show_review
from face3d_viewer.player import show_stream

__all__ = ["check_display", "show_review", "show_stream"]
