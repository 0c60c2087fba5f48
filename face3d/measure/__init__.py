"""What is worked out from landmarks: measurements, z-scores, and raters' agreement."""
