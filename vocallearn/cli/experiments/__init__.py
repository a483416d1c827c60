"""One function for each kind of experiment; a config names its own in `run`."""
