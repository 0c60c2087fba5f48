"""Local experts: what the image around a place says about one landmark. They work in pixels."""
