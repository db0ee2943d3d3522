defaults: [paper_mnist_autoencoder, _self_]

label_weight: 0.5 # averaged over all 200 rows, of which 100 have a label
