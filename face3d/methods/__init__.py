"""The field's published methods, as baselines."""
