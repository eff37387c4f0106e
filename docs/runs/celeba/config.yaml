# The whole config of a published run. This rebuilds its tables, and trains nothing:
#     snakemake table1 figure3 claims comparison --cores 1 --configfile FOLDER/config.yaml
# To train it all again, copy this file out of its folder.
results: results/rebuilt-celeba
tasks: [celeba]
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, gap-penalty, cross-entropy]
seeds: [0, 1, 2, 3, 4]
task_settings:
  celeba:
    dataset: celeba
    path: celeba
    backbone: facebook/dinov2-small
    target: High_Cheekbones
    positive: true
    sensitive:
    - {column: Male}
    - {column: Young}
    lambdas:
      arl:
        dp: [0.0, 0.219, 0.493, 0.698, 0.872, 0.9999]
        eo: [0.0, 0.0978, 0.605, 0.888, 0.898, 0.9999]
        eoo: [0.0, 0.141, 0.298, 0.623, 0.9734, 0.9999]
      fairhsic:
        dp: [0.0, 0.276, 0.455, 0.68, 0.859, 0.99]
        eo: [0.0, 0.552, 0.9029, 0.9341, 0.9348, 0.9676]
        eoo: [0.0, 0.236, 0.456, 0.793, 0.836, 0.9]
      gap-penalty:
        dp: [0.0, 0.185, 0.406, 0.591, 0.792, 0.99]
        eo: [0.0, 0.0442, 0.158, 0.469, 0.794, 0.9999]
        eoo: [0.0, 0.104, 0.348, 0.947, 0.9776, 0.9819]
      k-topt:
        dp: [0.0, 0.408, 0.724, 0.9047, 0.9567, 0.9999]
        eo: [0.0, 0.214, 0.496, 0.786, 0.9217, 0.9999]
        eoo: [0.0, 0.284, 0.459, 0.676, 0.756, 0.9]
      maxent-arl:
        dp: [0.0, 0.31, 0.413, 0.604, 0.732, 0.9]
        eo: [0.0, 0.167, 0.316, 0.38, 0.415, 0.5]
        eoo: [0.0, 0.0871, 0.0917, 0.128, 0.137, 0.5]
      optnet-arl:
        dp: [0.0, 0.66, 0.839, 0.963, 0.9897, 0.99]
        eo: [0.0, 0.685, 0.867, 0.9297, 0.9546, 0.99]
        eoo: [0.0, 0.9174, 0.9448, 0.9544, 0.9548, 0.9552]
      ufate-dst:
        dp: [0.0, 0.135, 0.453, 0.766, 0.9066, 0.99]
        eo: [0.0, 0.205, 0.679, 0.9802, 0.99262, 0.9999]
        eoo: [0.0, 0.0882, 0.145, 0.393, 0.73, 0.9999]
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
split: {validation: 0.2, test: 0.3, seed: 0}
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
    training: {learning_rate: 0.003, batch_size: 128}
    lambdas: [0.0, 0.3, 0.5, 0.6, 0.75]
    dim: 1
  gap-penalty:
    training: {learning_rate: 0.003}
    lambdas: [0.0, 0.4, 0.6, 0.8, 0.95]
    sharpness: 2.0
    scored_by: head
  k-topt:
    gamma: 0.001
    lambdas: [0.0, 0.5, 0.7, 0.9, 0.99]
    rff_dim: 256
  maxent-arl:
    training: {learning_rate: 0.003}
    lambdas: [0.0, 0.3, 0.4, 0.5, 0.7]
    dim: 2
    adversary_steps: 5
    adversary_rate: 0.03
    look_ahead: 2.0
  optnet-arl:
    training: {learning_rate: 0.009, batch_size: 128}
    lambdas: [0.0, 0.5, 0.7, 0.8, 0.9]
    dim: 1
    gamma: 100.0
  ufate-dst:
    training: {learning_rate: 0.001}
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
