_target_: lightning.Trainer
accelerator: auto  # a GPU where there is one
devices: 1  # more than one: DDP
num_nodes: 1
