name: wandb
project: ${oc.env:WANDB_PROJECT,ssl-graph}
entity: null
group: null # in a sweep: the sweep's folder
tags: []
log_model: false
