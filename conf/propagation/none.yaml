# @package _global_
propagation: null
