# The paper's FolkTables study at its own settings, on all rows of the bundled census data.
# docs/paper.md has the commands and the results.
results: results/census-paper
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, cross-entropy]
seeds: [0, 1, 2, 3, 4]

task_settings:
  census:
    sensitive: [{column: AGEP}]
    sensitive_kernel: gaussian

training: {epochs: 10, batch_size: 128}
scoring: {gap: std, min_group: 0}
table1: {rule: within-share, share: 0.5}

# Besides the paper's sizes, these are the winners of `snakemake tune`, though the grids below leave
# out the learning rates of arl and maxent-arl. The λ are densest where the curves bend.
method_settings:
  ufate-dst:
    lambdas: [0, 0.65, 0.8, 0.9, 0.97, 0.99, 0.999, 0.9999]
    rff_dim: 1000
    gamma: 1.0e-4
    training: {learning_rate: 0.001}
  ufate-lst:
    lambdas: [0, 0.3, 0.5, 0.7, 0.9, 0.999]
    rff_dim: 1000
    gamma: 1.0e-4
    training: {epochs: 10, learning_rate: 0.001}
  arl:
    lambdas: [0, 0.25, 0.35, 0.45, 0.55, 0.65, 0.8, 0.9]
    dim: 1
    training: {learning_rate: 0.001}
  maxent-arl:
    lambdas: [0, 0.3, 0.35, 0.4, 0.5, 0.8]
    dim: 2
    training: {learning_rate: 0.001}
  fairhsic:
    lambdas: [0, 0.5, 0.6, 0.68, 0.75, 0.83, 0.9, 0.96]
    dim: 1
    training: {learning_rate: 0.01}
  optnet-arl:
    lambdas: [0, 0.6, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99]
    gamma: 100
    training: {learning_rate: 0.01}
  k-topt:
    lambdas: [0, 0.5, 0.65, 0.8, 0.95, 0.99, 0.999, 0.9999]
    rff_dim: 1000
    gamma: 0.001

# Every method gets four candidates at four λ. ufate-lst is handed the labels, and needs none.
tuning:
  notions: [dp]
  grids:
    ufate-dst: {gamma: [1.0e-4, 0.01], training: &rates {learning_rate: [0.001, 0.01]}}
    arl: {dim: [1, 2], adversary_rate: [0.003, 0.03]}
    maxent-arl: {dim: [1, 2], adversary_rate: [0.003, 0.03]}
    fairhsic: {dim: [1, 2], training: *rates}
    optnet-arl: {gamma: [1, 100], training: *rates}
    k-topt: {gamma: [1.0e-5, 1.0e-4, 0.001, 0.01]}
  lambdas:
    ufate-dst: [0.5, 0.8, 0.95, 0.999]
    arl: [0.3, 0.4, 0.5, 0.7]
    maxent-arl: [0.2, 0.3, 0.5, 0.9]
    fairhsic: [0.2, 0.5, 0.7, 0.9]
    optnet-arl: [0.3, 0.6, 0.8, 0.95]
    k-topt: [0.5, 0.8, 0.95, 0.999]
