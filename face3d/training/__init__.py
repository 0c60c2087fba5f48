"""The scan simulator, and the trainers that build every shipped model from it."""
