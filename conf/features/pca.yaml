name: pca
_target_: ssl_graph.features.maps.Pca
components: 50
