"""The model of the next answer, which divides the level among the answers. It never sees the sample."""
