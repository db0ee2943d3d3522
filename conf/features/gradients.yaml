name: gradients
_target_: ssl_graph.features.maps.Gradients
upright: false # centre, straighten and size each image first: for light strokes on black
cells: 7 # along each side of the image
directions: 12
components: 60
