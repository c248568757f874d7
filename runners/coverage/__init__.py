"""Which torch APIs a benchmark calls, in TorchBench's logs."""
