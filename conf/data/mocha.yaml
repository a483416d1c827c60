# MOCHA-TIMIT as downloaded, or any folder of labelled EMA files.
_target_: vocallearn.data.ema.folds.EmaFolds.of_folder
root: ???
sensors: null  # as `track --sensors`, such as {UL: 8, LL: 9}
folds: 5
seed: ${seed}
