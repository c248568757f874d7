"""TorchBench's regression files, and its bisector on our engine."""
