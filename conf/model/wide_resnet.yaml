name: wide_resnet
_target_: ssl_graph.networks.wide_resnet.WideResNet
depth: 28
width: 2
