# The paper's FairFace study on a frozen backbone, which needs no GPU.
# docs/paper.md has the commands.
results: results/fairface
tasks: [fairface]
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, cross-entropy]
seeds: [0, 1, 2, 3, 4]

task_settings:
  fairface:
    dataset: fairface
    path: null # a folder that you already have, in place of the download
    padding: 0.25
    first_rows: {train: 40000, test: 5000}
    backbone: facebook/dinov2-small
    target: gender
    positive: Male
    sensitive: [{column: race}]

training: {epochs: 4, learning_rate: 0.001}
method_settings:
  ufate-dst: {lambdas: [0, 0.3, 0.5, 0.7, 0.9]}
  ufate-lst: {lambdas: [0, 0.9]}
  arl: {lambdas: [0, 0.65, 0.8, 0.9, 0.95]}
  maxent-arl: {lambdas: [0, 0.8, 0.9, 0.97, 0.99]}
  fairhsic: {lambdas: [0, 0.5, 0.75, 0.9, 0.95]}
  optnet-arl: {lambdas: [0, 0.9, 0.95, 0.97, 0.99]}
  k-topt: {lambdas: [0, 0.7, 0.8, 0.9, 0.99]}
scoring: {gap: std}
