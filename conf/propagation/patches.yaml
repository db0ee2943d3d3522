defaults:
  - pca
  - override /features@features: patches
