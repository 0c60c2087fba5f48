"""Landmarking whole studies: many scans, many cores, one table."""
