"""Each module prints its figures beside a peer: `python -m benchmarks.NAME`."""
