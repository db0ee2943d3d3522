name: wandb
project: ${oc.env:WANDB_PROJECT,ssl-graph}
entity: null
run_name: null # $WANDB_NAME, else made from the settings
notes: null
group: null # in a sweep: the sweep's folder
tags: []
log_model: false
