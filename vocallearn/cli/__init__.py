"""The commands: arguments, and config to objects. It alone knows Hydra."""
