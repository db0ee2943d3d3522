max_epochs: 10
accelerator: auto # a CUDA device if there is one, else the CPU
devices: 1
num_nodes: 1
strategy: auto
precision: auto # bf16-mixed on a GPU that has it, else 32
gradient_clip_val: null # the largest gradient norm, for each of the two networks
log_every_n_steps: 50 # how many steps each row of metrics.csv averages
checkpoint_minutes: 3.0 # beside the checkpoint at each epoch's end
enable_progress_bar: true
data_on_device: auto # unless it would take half of the GPU's free memory
log_test_error: false # after each epoch, for curves. No callback or ranking can read it
timeout_minutes: 30.0 # how long a DDP process waits for the others, as during a propagation
stand_in_device: false # what debug=device sets
# Lightning's own keys. The manual lists the others that it takes.
max_steps: -1
accumulate_grad_batches: 1 # batches in a step
fast_dev_run: false
profiler: null # simple, advanced or pytorch
deterministic: null
sync_batchnorm: false
