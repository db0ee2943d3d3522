# @package _global_
# A mix of two 8×8 digits often looks like a third, so rows are mixed only a little. The student
# then needs views of its own, or its consistency loss would compare nearly equal inputs.
tuned:
  method:
    ict: { alpha: 0.1, same_views: false }
model: { dropout: 0.0 } # Beside mixup, it keeps so short a run from fitting.
loss: { scale: 20.0, graph_rows: all }
