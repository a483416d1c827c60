_target_: vocallearn.simulators.VocalTractLab
speaker: ${speaker}
workers: ${workers}
floor_db: ${oc.select:floor_db,60}
