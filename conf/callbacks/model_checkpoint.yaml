model_checkpoint: # writes to checkpoints/ in the run's folder
  _target_: lightning.pytorch.callbacks.ModelCheckpoint
  monitor: val_error
  mode: min
  save_top_k: 1
