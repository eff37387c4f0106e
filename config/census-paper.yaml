# The paper's FolkTables study at its own settings, on all rows of the bundled census data.
# docs/paper.md has the commands and the results.
results: results/census-paper
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, gap-penalty, cross-entropy]
seeds: [0, 1, 2, 3, 4]

task_settings:
  census:
    sensitive: [{column: AGEP}]
    sensitive_kernel: gaussian

training: {epochs: 10, batch_size: 128}
scoring: {gap: std, min_group: 0}
table1: {rule: within-share, share: 0.5}

method_settings:
  ufate-dst: {rff_dim: 1000}
  ufate-lst: {rff_dim: 1000, training: {epochs: 10}}
  k-topt: {rff_dim: 1000}

# Every method gets four candidates: two learning rates, and two values of one setting of its own.
tuning:
  notions: [dp]
  grids:
    ufate-dst: {gamma: [1.0e-4, 0.01], training: &rates {learning_rate: [0.001, 0.01]}}
    ufate-lst: {gamma: [1.0e-4, 0.01], training: *rates}
    arl: {dim: [1, 2], training: *rates}
    maxent-arl: {dim: [1, 2], training: *rates}
    fairhsic: {dim: [1, 2], training: *rates}
    optnet-arl: {gamma: [1, 100], training: *rates}
    gap-penalty: {sharpness: [2, 8], training: *rates}
    k-topt: {gamma: [1.0e-5, 1.0e-4, 0.001, 0.01]} # it has no learning rate
  lambdas:
    ufate-dst: [0.5, 0.8, 0.95, 0.999]
    arl: [0.3, 0.4, 0.5, 0.7]
    maxent-arl: [0.2, 0.3, 0.5, 0.9]
    fairhsic: [0.2, 0.5, 0.7, 0.9]
    optnet-arl: [0.3, 0.6, 0.8, 0.95]
    gap-penalty: [0.4, 0.6, 0.8, 0.95]
    k-topt: [0.5, 0.8, 0.95, 0.999]
