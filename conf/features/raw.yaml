name: raw
_target_: ssl_graph.features.maps.Raw
