"""Each module here lists its comparisons in COMPARISONS, and is found by its presence."""
