"""Makes packs of other benchmarks' formats."""
