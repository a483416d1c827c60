_target_: lightning.Trainer
accelerator: auto  # CUDA where it works, or else the CPU
devices: 1  # more than one: DDP
num_nodes: 1
