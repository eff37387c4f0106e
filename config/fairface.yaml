# Every method on 6,000 FairFace images at a low resolution, on two cores.
results: results/fairface-small
tasks: [fairface]
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, cross-entropy]
seeds: [0]

task_settings:
  fairface:
    dataset: fairface
    path: null # a folder that you already have, in place of the download
    padding: 0.25
    first_rows: {train: 5000, test: 1000}
    image_size: 32
    target: gender
    positive: Female
    sensitive: [{column: race}]

image_extractor: {pool: 1, width: 64}
training: {epochs: 3, batch_size: 128, learning_rate: 0.003}
method_settings:
  ufate-dst: {lambdas: [0, 0.5, 0.9]}
  ufate-lst: {lambdas: [0, 0.9]}
  arl: {lambdas: [0, 0.35, 0.8]}
  maxent-arl: {lambdas: [0, 0.5, 0.9]}
  fairhsic: {lambdas: [0, 0.5, 0.75]}
  optnet-arl: {lambdas: [0, 0.5, 0.8]}
scoring: {gap: std}
