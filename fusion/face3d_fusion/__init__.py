"""Texture evidence for face3d: face-map arrays in, points and confidences out."""
