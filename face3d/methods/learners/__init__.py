"""Learners that the methods share. They train with scikit-learn and run on plain arrays."""
