"""Anatomical landmarks on 3D face scans and RGB-D frames."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, so that `face3d --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
