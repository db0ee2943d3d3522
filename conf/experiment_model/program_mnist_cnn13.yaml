last_kernel: 1
