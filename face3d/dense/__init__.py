"""The dense head model, its registration to scans, and comparisons of registered faces."""
