# The whole config of a published run. This rebuilds its tables, and trains nothing:
#     snakemake table1 figure3 claims comparison --cores 1 --configfile FOLDER/config.yaml
# To train it all again, copy this file out of its folder.
results: results/rebuilt-fairface
tasks: [fairface]
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, gap-penalty, cross-entropy]
seeds: [0, 1, 2, 3, 4]
task_settings:
  fairface:
    dataset: fairface
    path: fairface
    padding: 0.25
    first_rows: {train: 40000, test: 5000}
    backbone: facebook/dinov2-small
    target: gender
    positive: Male
    sensitive:
    - {column: race}
    lambdas:
      arl:
        dp: [0.0, 0.9737, 0.9842, 0.99442, 0.99796, 0.9999]
        eo: [0.0, 0.19, 0.36, 0.362, 0.364, 0.366]
        eoo: [0.0, 0.988, 0.99774, 0.99808, 0.999395, 0.9999]
      fairhsic:
        dp: [0.0, 0.9303, 0.9782, 0.9799, 0.9828, 0.99]
        eo: [0.0, 0.06, 0.349, 0.801, 0.9674, 0.99546]
        eoo: [0.0, 0.9615, 0.9617, 0.9625, 0.9651, 0.9676]
      gap-penalty:
        dp: [0.0, 0.835, 0.9387, 0.9683, 0.9806, 0.99]
        eo: [0.0, 0.248, 0.792, 0.82, 0.824, 0.829]
        eoo: [0.0, 0.9851, 0.9861, 0.9863, 0.9864, 0.9865]
      k-topt:
        dp: [0.0, 0.722, 0.817, 0.846, 0.9172, 0.99]
        eo: [0.0, 0.186, 0.231, 0.233, 0.235, 0.9]
        eoo: [0.0, 0.129, 0.714, 0.9755, 0.99842, 0.9999]
      maxent-arl:
        dp: [0.0, 0.826, 0.9394, 0.9409, 0.9508, 0.99]
        eo: [0.0, 0.0895, 0.0914, 0.0931, 0.0947, 0.0962]
        eoo: [0.0, 0.9743, 0.9797, 0.9898, 0.9899, 0.99]
      optnet-arl:
        dp: [0.0, 0.9868, 0.9871, 0.9873, 0.9877, 0.988]
        eo: [0.0, 0.201, 0.798, 0.899, 0.9]
        eoo: [0.0, 0.9437, 0.969, 0.9831, 0.99113, 0.99529]
      ufate-dst:
        dp: [0.0, 0.566, 0.67, 0.9064, 0.9434, 0.9676]
        eo: [0.0, 0.368, 0.384, 0.387, 0.389, 0.392]
        eoo: [0.0, 0.0202, 0.0568, 0.065, 0.0795, 0.083]
      ufate-lst:
        dp: [0.0, 0.129, 0.714, 0.9755, 0.99842, 0.9999]
        eo: [0.0, 0.129, 0.714, 0.9755, 0.99842, 0.9999]
        eoo: [0.0, 0.129, 0.714, 0.9755, 0.99842, 0.9999]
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
scoring: {gap: std, favorable: null, separately: false, reference: null, min_group: 30, utility: accuracy,
  max_selection: null, distance_weight: 0.5}
tuning:
  notions: [dp]
  candidates: 4
  grids: {}
  lambdas: {}
  seeds: [0]
  points: 6
zoo:
  models: [mobilenetv3_small_100.lamb_in1k, mobilenetv3_large_100.ra_in1k, efficientnet_b0.ra_in1k, resnet18.a1_in1k,
    resnet50.a1_in1k, microsoft/resnet-50, vit_tiny_patch16_224.augreg_in21k_ft_in1k, vit_small_patch16_224.augreg_in21k_ft_in1k,
    google/vit-base-patch16-224, facebook/dinov2-small, google/siglip-base-patch16-224]
  also_probe: [google/siglip-base-patch16-224]
  probe_rows: 1500
  exclude: []
  local: []
  prompts:
    High_Cheekbones: {'True': This is a photo of a person with high cheekbones., 'False': This is a photo
        of a person with not high cheekbones.}
    gender: {Male: This is a photo of a male person., Female: This is a photo of a female person.}
  probe_c: null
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
method_settings:
  arl:
    training: {learning_rate: 0.001}
    lambdas: [0.0, 0.2, 0.35, 0.5, 0.8]
    dim: 2
    adversary_steps: 5
    adversary_rate: 0.03
  cross-entropy:
    training: {learning_rate: 0.009}
    scored_by: head
  fairhsic:
    training: {learning_rate: 0.000333, batch_size: 128}
    lambdas: [0.0, 0.3, 0.5, 0.6, 0.75]
    dim: 1
  gap-penalty:
    training: {learning_rate: 0.003}
    lambdas: [0.0, 0.4, 0.6, 0.8, 0.95]
    sharpness: 2.0
    scored_by: head
  k-topt:
    gamma: 1.0e-05
    lambdas: [0.0, 0.5, 0.7, 0.9, 0.99]
    rff_dim: 256
  maxent-arl:
    training: {learning_rate: 0.001}
    lambdas: [0.0, 0.3, 0.4, 0.5, 0.7]
    dim: 2
    adversary_steps: 5
    adversary_rate: 0.03
    look_ahead: 2.0
  optnet-arl:
    training: {learning_rate: 0.003, batch_size: 128}
    lambdas: [0.0, 0.5, 0.7, 0.8, 0.9]
    dim: 1
    gamma: 100.0
  ufate-dst:
    training: {learning_rate: 0.003}
    lambdas: [0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99]
    rff_dim: 256
    gamma: 0.001
    solve: epoch
  ufate-lst:
    training: {learning_rate: 0.009, epochs: 2}
    lambdas: [0.0, 0.9]
    rff_dim: 256
    gamma: 0.001
    solve: epoch
notions: [dp, eo, eoo]
split: {validation: 0.1, test: 0.3, seed: 0}
protocol: held-out
extractor: {hidden: 64, width: 32}
image_extractor: {backbone: resnet18.a1_in1k, pretrained: true, stage: 2, pool: 3, width: 256}
training: {epochs: 6, batch_size: null, learning_rate: 0.003, weight_decay: 2.0e-05}
probe: {hidden: 32, epochs: 10, batch_size: 512, learning_rate: 0.003}
posterior: {seed: 0, thorough: false, image_folds: 5}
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
