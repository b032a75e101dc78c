"""The parts of tests/differ."""
