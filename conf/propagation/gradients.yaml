defaults:
  - pca
  - override /features@features: gradients
