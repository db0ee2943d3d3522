# The paper's layout for SVHN and CIFAR-10.
with_student: true
hidden: [500]
code: 100
input_dropout: 1.0
lr: 1.0e-4
propagated_weight: 0.0
