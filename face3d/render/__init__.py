"""The one rasteriser, and the frontal images that it makes of a face."""
