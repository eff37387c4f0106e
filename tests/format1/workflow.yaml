tasks: [loans]
methods: [ufate-dst]
notions: [dp, eo]
seeds: [0]
task_settings:
  loans:
    dataset: table
    path: loans.csv
    target: repaid
    positive: "yes"
    sensitive: [{column: balance, bins: [-5, 0]}]
    exclude: [decision, score]
extractor: {hidden: 8, width: 4}
training: {epochs: 3, batch_size: 64}
probe: {hidden: 4}
method_settings:
  ufate-dst: {lambdas: [0.5], rff_dim: 16}
plot: {dpi: 40}
