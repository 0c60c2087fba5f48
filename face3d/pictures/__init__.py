"""Pictures of scans and their landmarks, drawn without a display or OpenGL."""

from face3d.pictures.marks import confidence_colors
from face3d.pictures.sheet import save_screenshot, screenshot

__all__ = ["confidence_colors", "save_screenshot", "screenshot"]
