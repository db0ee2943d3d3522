# wandb sweep docs/wandb-sweep.yaml, then wandb agent SWEEP_ID on each machine or GPU.
name: lambda and margin
method: bayes
run_cap: 20
metric: { name: val_error, goal: minimize }
parameters:
  lambda: { min: 0.1, max: 1.0 }
  margin: { values: [0.5, 1.0] }
command:
  - ${env}
  - ssl-graph
  - train
  - dataset=digits
  - ${args_no_hyphens}
