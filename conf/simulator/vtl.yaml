_target_: vocallearn.simulators.VocalTractLab
speaker: ${speaker}
workers: ${workers}
floor_db: ${floor_db}
