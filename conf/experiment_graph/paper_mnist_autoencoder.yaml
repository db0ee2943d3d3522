# The paper's layout for MNIST.
with_student: false
hidden: [300, 300]
code: 15
input_dropout: 0.9
lr: 1.0e-4
propagated_weight: 0.0
