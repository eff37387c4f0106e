# The paper's FolkTables study at its own settings, on all rows of the bundled census data.
# docs/paper.md has the commands and the results.
results: results/census-paper
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, cross-entropy]
seeds: [0, 1, 2]

task_settings:
  census:
    sensitive: [{column: AGEP}]
    sensitive_kernel: gaussian

training: {epochs: 10, batch_size: 128}
scoring: {gap: std, min_group: 0}
table1: {rule: within-share, share: 0.5}

method_settings:
  ufate-dst: {protocol: in-sample, rff_dim: 1000, lambdas: [0, 0.5, 0.8, 0.95, 0.99, 0.999]}
  ufate-lst: {protocol: in-sample, rff_dim: 1000, lambdas: [0, 0.9, 0.999], training: {epochs: 10}}
  k-topt: {rff_dim: 1000}

# Every method gets four candidates at four λ. ufate-lst is handed the labels, and needs none.
tuning:
  notions: [dp]
  grids:
    ufate-dst: {gamma: [1.0e-4, 0.01], training: &rates {learning_rate: [0.001, 0.01]}}
    arl: {dim: [1, 2], training: *rates}
    maxent-arl: {dim: [1, 2], training: *rates}
    fairhsic: {dim: [1, 2], training: *rates}
    optnet-arl: {gamma: [1, 100], training: *rates}
    k-topt: {gamma: [1.0e-5, 1.0e-4, 0.001, 0.01]}
  lambdas:
    ufate-dst: [0.5, 0.8, 0.95, 0.999]
    arl: [0.2, 0.5, 0.7, 0.9]
    maxent-arl: [0.2, 0.5, 0.7, 0.9]
    fairhsic: [0.2, 0.5, 0.7, 0.9]
    optnet-arl: [0.3, 0.6, 0.8, 0.95]
    k-topt: [0.5, 0.8, 0.95, 0.999]
