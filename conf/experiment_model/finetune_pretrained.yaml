size: ${by_device:224,112,112}
train: ${by_device:all,6,6}
layers: 4
