"""Scan and landmark files."""
