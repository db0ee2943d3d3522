# @package _global_
defaults:
  - override /graph: none

method:
  name: supervised
  _target_: ssl_graph.methods.supervised.Supervised
