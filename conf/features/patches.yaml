name: patches
_target_: ssl_graph.features.maps.Patches
filters: 128 # the size of the dictionary
components: 200
