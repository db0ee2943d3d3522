name: pca_rbf
_target_: ssl_graph.features.maps.PcaRbf
components: 50
landmarks: 500 # the number of features
gamma: 1.0 # in units of 1 / the components' total variance
