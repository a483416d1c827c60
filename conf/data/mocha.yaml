# MOCHA-TIMIT as downloaded, or any folder of labelled EMA files.
_target_: vocallearn.data.ema.folds.EmaFolds.of_folder
root: ???
folds: 5
seed: ${seed}
