"""Depth cameras and recordings, and the tracker that follows faces through them."""
