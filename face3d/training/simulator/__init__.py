"""Simulated people, and what scanners and depth cameras make of them. Lengths are millimetres."""
