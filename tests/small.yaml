# A whole run in about a minute.
results: results/small
notions: [dp, eo]
seeds: [0]
task_settings:
  census:
    max_rows: 4000
training:
  epochs: 3
  batch_size: 128
method_settings:
  ufate-dst:
    lambdas: [0, 0.9]
    rff_dim: 64
  ufate-lst:
    lambdas: [0.5]
    rff_dim: 64
