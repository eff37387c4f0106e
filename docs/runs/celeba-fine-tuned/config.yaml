# The whole config of a published run. This rebuilds its tables, and trains nothing:
#     snakemake table1 figure3 claims comparison --cores 1 --configfile FOLDER/config.yaml
# To train it all again, copy this file out of its folder.
results: results/rebuilt-celeba-fine-tuned
tasks: [celeba]
methods: [ufate-dst, ufate-lst, arl, k-topt, cross-entropy]
notions: [dp, eo]
seeds: [0, 1, 2]
task_settings:
  celeba:
    dataset: celeba
    path: celeba
    image_size: 64
    target: High_Cheekbones
    positive: true
    sensitive:
    - {column: Male}
    - {column: Young}
    lambdas:
      arl:
        dp: [0.0, 0.113, 0.307, 0.5]
        eo: [0.0, 0.0353, 0.171, 0.5]
      k-topt:
        dp: [0.0, 0.485, 0.9177, 0.99]
        eo: [0.0, 0.291, 0.76, 0.9999]
      ufate-dst:
        dp: [0.0, 0.145, 0.517, 0.75]
        eo: [0.0, 0.246, 0.327, 0.5]
      ufate-lst:
        dp: [0.0, 0.497, 0.9901, 0.9999]
        eo: [0.0, 0.497, 0.9901, 0.9999]
  census:
    dataset: census
    target: employed
    positive: 1
    sensitive:
    - column: AGEP
      bins: [25.0, 45.0, 65.0]
    sensitive_as_input: true
    sensitive_kernel: categorical
    max_rows: null
image_extractor: {pool: 2, backbone: resnet18.a1_in1k, pretrained: true, stage: 2, width: 256}
training: {epochs: 2, learning_rate: 0.001, batch_size: null, weight_decay: 2.0e-05}
scoring: {gap: std, favorable: null, separately: false, reference: null, min_group: 30, utility: accuracy,
  max_selection: null, distance_weight: 0.5}
split: {validation: 0.2, test: 0.3, seed: 0}
tuning:
  notions: [dp]
  points: 4
  lambdas:
    ufate-dst: [0.0, 0.7, 0.95]
    arl: [0.0, 0.35, 0.6]
    k-topt: [0.0, 0.7, 0.95]
  candidates: 4
  grids: {}
  seeds: [0]
method_settings:
  arl:
    training: {learning_rate: 0.001}
    lambdas: [0.0, 0.2, 0.35, 0.5, 0.8]
    dim: 2
    adversary_steps: 5
    adversary_rate: 0.03
  cross-entropy:
    training: {learning_rate: 0.003}
    scored_by: head
  k-topt:
    gamma: 0.0001
    lambdas: [0.0, 0.5, 0.7, 0.9, 0.99]
    rff_dim: 256
  ufate-dst:
    training: {learning_rate: 0.003}
    lambdas: [0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99]
    rff_dim: 256
    gamma: 0.001
    solve: epoch
  ufate-lst:
    training: {learning_rate: 0.000333, epochs: 2}
    lambdas: [0.0, 0.9]
    rff_dim: 256
    gamma: 0.001
    solve: epoch
  maxent-arl:
    lambdas: [0.0, 0.3, 0.4, 0.5, 0.7]
    dim: 2
    adversary_steps: 5
    adversary_rate: 0.03
    look_ahead: 2.0
  fairhsic:
    lambdas: [0.0, 0.3, 0.5, 0.6, 0.75]
    dim: 1
    training: {batch_size: 128}
  optnet-arl:
    lambdas: [0.0, 0.5, 0.7, 0.8, 0.9]
    dim: 1
    gamma: 100.0
    training: {batch_size: 128}
  gap-penalty:
    lambdas: [0.0, 0.4, 0.6, 0.8, 0.95]
    sharpness: 2.0
    scored_by: head
protocol: held-out
extractor: {hidden: 64, width: 32}
probe: {hidden: 32, epochs: 10, batch_size: 512, learning_rate: 0.003}
posterior: {seed: 0, thorough: false, image_folds: 5}
zoo:
  models: []
  exclude: []
  local: []
  prompts:
    High_Cheekbones: {'True': This is a photo of a person with high cheekbones., 'False': This is a photo
        of a person with not high cheekbones.}
    gender: {Male: This is a photo of a male person., Female: This is a photo of a female person.}
  also_probe: []
  probe_c: null
  probe_rows: null
  tight_curve: false
  max_on_disk: 8
  keep_embeddings: true
  decode_once: false
  batch_size: 32
  lambda_path:
    lambdas: []
    rff_dim: 1000
    gamma: 0.001
  finished_only: false
items: {comparison: null, table1: null, table2: null, figure1: null, figure3: null, figure4: null}
table1: {rule: within-share, share: 0.25, within: 0.02}
comparison: {reference: null}
publish: {rows: null}
plot:
  dpi: 200
  methods: null
  notions: null
  names: {}
  title: true
  xlim: null
  ylim: null
  size: null
published: null
