# @package trainer.logger
# Any Lightning logger can stand here, beside TensorBoard.
_target_: lightning.pytorch.loggers.CSVLogger
save_dir: ${out}
name: csv
