"""Learning categories and topics from labelled pull requests. Only `train` needs scikit-learn."""
