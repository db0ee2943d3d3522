defaults: [default, _self_]

strategy: ddp
devices: auto # every GPU, or as many as torchrun or srun started
