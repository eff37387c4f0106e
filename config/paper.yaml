# The paper's whole study, for a GPU cluster: snakemake --profile slurm
# docs/paper.md says where it differs from the paper, and docs/clusters.md what it should cost.
results: results/paper
device: cuda

tasks: [celeba, fairface, folktables]
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, cross-entropy]
seeds: [0, 1, 2, 3, 4]

task_settings:
  celeba:
    dataset: celeba
    path: null # a folder that you already have, in place of the download
    image_size: 112
    target: High_Cheekbones
    positive: true
    sensitive: [{column: Male}, {column: Young}]
  fairface:
    dataset: fairface
    path: null
    padding: 1.25
    image_size: 224
    target: gender
    positive: Male
    sensitive: [{column: race}]
  folktables:
    dataset: folktables
    path: null
    state: WA
    year: 2018
    target: employed
    positive: 1
    sensitive: [{column: AGEP}]
    sensitive_as_input: true
    sensitive_kernel: gaussian
    training: {learning_rate: 0.001}

training: {epochs: 10, batch_size: 128, learning_rate: 1.0e-4}

method_settings:
  ufate-dst:
    lambdas: [0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999] # on census it takes the last to near parity
    rff_dim: 1000
    gamma: 1.0e-4
  ufate-lst: {rff_dim: 1000, gamma: 1.0e-4, lambdas: [0, 0.5, 0.9, 0.99], training: {epochs: 10}}
  fairhsic: {lambdas: [0, 0.5, 0.6, 0.75, 0.95]}
  optnet-arl: {lambdas: [0, 0.5, 0.7, 0.8, 0.95]}
  k-topt: {rff_dim: 1000, gamma: 1.0e-4}

scoring: {gap: std, min_group: 0}

zoo:
  # The paper does not list its models. These are the small ones, and up to base size those of the
  # corpora that it discusses. "*" alone would select them all.
  models:
    - {match: "timm/*", max_parameters: 30}
    - {match: "timm/*in2[12]k*", max_parameters: 90}
    - {match: "timm/*.in12k*", max_parameters: 90}
    - {match: "timm/*laion*", max_parameters: 90}
    - {match: "timm/*openai*", max_parameters: 90}
    - {match: "open_clip/*", max_parameters: 700}
  probe_c: 1
  max_on_disk: 16
  keep_embeddings: false # they would take over a terabyte
  batch_size: 128

items:
  table1: [fairface]
  figure1: [celeba]
  figure3: [celeba, folktables]
