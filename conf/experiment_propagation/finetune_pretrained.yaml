every: ${steps_per_epoch}
features:
  size: ${oc.select:model.size,null}
