# @package _global_
# With -m: each run of the sweep is a Slurm job. Needs the `slurm` extra.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    timeout_min: 60
    cpus_per_task: 16
    gpus_per_node: ${trainer.devices}
    tasks_per_node: ${trainer.devices}
    nodes: ${trainer.num_nodes}
    mem_gb: 16
