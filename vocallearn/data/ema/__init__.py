"""Flesh-point trajectories for the controller of Huang and Er 2013."""
