"""A generated town, written in the official formats. It serves the demo, the tests and the benchmarks."""
