# The whole config of a published run. This rebuilds its tables, and trains nothing:
#     snakemake table1 figure3 claims comparison --cores 1 --configfile FOLDER/config.yaml
# To train it all again, copy this file out of its folder.
results: results/rebuilt-census-paper
methods: [ufate-dst, ufate-lst, arl, maxent-arl, fairhsic, optnet-arl, k-topt, gap-penalty, cross-entropy]
seeds: [0, 1, 2, 3, 4]
task_settings:
  census:
    sensitive:
    - {column: AGEP}
    sensitive_kernel: gaussian
    lambdas:
      arl:
        dp: [0.0, 0.227, 0.334, 0.403, 0.492, 0.9999]
        eo: [0.0, 0.451, 0.766, 0.999673, 0.999678, 0.9999]
        eoo: [0.0, 0.229, 0.43, 0.9763, 0.9777, 0.9791]
      fairhsic:
        dp: [0.0, 0.391, 0.611, 0.746, 0.776, 0.839]
        eo: [0.0, 0.606, 0.805, 0.877, 0.9707, 0.9999]
        eoo: [0.0, 0.579, 0.755, 0.858, 0.886, 0.999822]
      gap-penalty:
        dp: [0.0, 0.356, 0.467, 0.619, 0.705, 0.99]
        eo: [0.0, 0.546, 0.772, 0.9359, 0.9776, 0.9999]
        eoo: [0.0, 0.5, 0.674, 0.774, 0.84, 0.99]
      k-topt:
        dp: [0.0, 0.539, 0.664, 0.76, 0.874, 0.99]
        eo: [0.0, 0.651, 0.9056, 0.9789, 0.99832, 0.9999]
        eoo: [0.0, 0.666, 0.898, 0.9695, 0.9895, 0.9999]
      maxent-arl:
        dp: [0.0, 0.119, 0.179, 0.213, 0.216, 0.223]
        eo: [0.0, 0.242, 0.325, 0.614, 0.857, 0.9]
        eoo: [0.0, 0.193, 0.296, 0.32, 0.344, 0.9]
      optnet-arl:
        dp: [0.0, 0.648, 0.727, 0.8, 0.847, 0.9]
        eo: [0.0, 0.711, 0.847, 0.9234, 0.9819, 0.9999]
        eoo: [0.0, 0.847, 0.886, 0.9498, 0.9588, 0.9999]
      ufate-dst:
        dp: [0.0, 0.692, 0.862, 0.9281, 0.9733, 0.99]
        eo: [0.0, 0.764, 0.865, 0.895, 0.9136, 0.99]
        eoo: [0.0, 0.876, 0.9553, 0.9834, 0.9931, 0.9999]
      ufate-lst:
        dp: [0.0, 0.421, 0.651, 0.777, 0.85, 0.9]
        eo: [0.0, 0.129, 0.714, 0.9755, 0.99842, 0.9999]
        eoo: [0.0, 0.129, 0.714, 0.9755, 0.99842, 0.9999]
    dataset: census
    target: employed
    positive: 1
    sensitive_as_input: true
    max_rows: null
training: {epochs: 10, batch_size: 128, learning_rate: 0.003, weight_decay: 2.0e-05}
scoring: {gap: std, min_group: 0, favorable: null, separately: false, reference: null, utility: accuracy,
  max_selection: null, distance_weight: 0.5}
table1: {rule: within-share, share: 0.5, within: 0.02}
method_settings:
  ufate-dst:
    rff_dim: 1000
    gamma: 0.0001
    training: {learning_rate: 0.001}
    lambdas: [0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99]
    solve: epoch
  ufate-lst:
    rff_dim: 1000
    training: {epochs: 10, learning_rate: 0.001}
    gamma: 0.01
    lambdas: [0.0, 0.9]
    solve: epoch
  k-topt:
    rff_dim: 1000
    gamma: 1.0e-05
    lambdas: [0.0, 0.5, 0.7, 0.9, 0.99]
  arl:
    dim: 1
    training: {learning_rate: 0.001}
    lambdas: [0.0, 0.2, 0.35, 0.5, 0.8]
    adversary_steps: 5
    adversary_rate: 0.03
  cross-entropy:
    training: {learning_rate: 0.001}
    scored_by: head
  fairhsic:
    dim: 1
    training: {learning_rate: 0.01, batch_size: 128}
    lambdas: [0.0, 0.3, 0.5, 0.6, 0.75]
  gap-penalty:
    sharpness: 2.0
    training: {learning_rate: 0.001}
    lambdas: [0.0, 0.4, 0.6, 0.8, 0.95]
    scored_by: head
  maxent-arl:
    dim: 1
    training: {learning_rate: 0.01}
    lambdas: [0.0, 0.3, 0.4, 0.5, 0.7]
    adversary_steps: 5
    adversary_rate: 0.03
    look_ahead: 2.0
  optnet-arl:
    gamma: 100.0
    training: {learning_rate: 0.01, batch_size: 128}
    lambdas: [0.0, 0.5, 0.7, 0.8, 0.9]
    dim: 1
tuning:
  notions: [dp]
  grids:
    ufate-dst:
      gamma: [0.0001, 0.01]
      training:
        learning_rate: [0.001, 0.01]
    ufate-lst:
      gamma: [0.0001, 0.01]
      training:
        learning_rate: [0.001, 0.01]
    arl:
      dim: [1, 2]
      training:
        learning_rate: [0.001, 0.01]
    maxent-arl:
      dim: [1, 2]
      training:
        learning_rate: [0.001, 0.01]
    fairhsic:
      dim: [1, 2]
      training:
        learning_rate: [0.001, 0.01]
    optnet-arl:
      gamma: [1, 100]
      training:
        learning_rate: [0.001, 0.01]
    gap-penalty:
      sharpness: [2, 8]
      training:
        learning_rate: [0.001, 0.01]
    k-topt:
      gamma: [1.0e-05, 0.0001, 0.001, 0.01]
  lambdas:
    ufate-dst: [0.5, 0.8, 0.95, 0.999]
    arl: [0.3, 0.4, 0.5, 0.7]
    maxent-arl: [0.2, 0.3, 0.5, 0.9]
    fairhsic: [0.2, 0.5, 0.7, 0.9]
    optnet-arl: [0.3, 0.6, 0.8, 0.95]
    gap-penalty: [0.4, 0.6, 0.8, 0.95]
    k-topt: [0.5, 0.8, 0.95, 0.999]
  candidates: 4
  seeds: [0]
  points: 6
tasks: [census]
notions: [dp, eo, eoo]
split: {validation: 0.1, test: 0.3, seed: 0}
protocol: held-out
extractor: {hidden: 64, width: 32}
image_extractor: {backbone: resnet18.a1_in1k, pretrained: true, stage: 2, pool: 3, width: 256}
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
