defaults: [paper_svhn_autoencoder]
