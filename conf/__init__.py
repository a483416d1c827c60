"""Hydra configs, installed as `vocallearn.conf`."""
