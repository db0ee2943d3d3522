early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: val_error
  mode: min
  patience: 5 # validations
