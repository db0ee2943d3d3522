# @package _global_
graph: null
