"""Shape solvers: from what the local experts say to one plausible face. They work in pixels."""
