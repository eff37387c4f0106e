# The default run: the bundled census data, sized for a laptop.
# To change it, edit this file or pass an overlay with --configfile. An overlay's mappings are
# merged into these, and its lists replace these. Only the jobs that an edit affects run again.

# Each task gets a folder in here. Give an overlay its own, so that it replaces nothing.
results: results

# auto: CUDA if there is one, else the CPU, with a notice. cuda: fail without one. cpu.
# Changing it reruns nothing.
device: auto

# One model is trained for each task, method, notion, λ of the method, and seed.
tasks: [census]
methods: [ufate-dst, ufate-lst]
notions: [dp, eo, eoo] # demographic parity, equal opportunity, equalised odds
seeds: [0, 1]

task_settings:
  census:
    dataset: census
    target: employed # every other column is a feature, the sensitive ones too
    positive: 1 # the class that eo conditions on
    sensitive: # several entries mean their intersection
      - column: AGEP
        bins: [25, 45, 65] # where each band after the first starts; omit for a group per value
    sensitive_kernel: categorical # or gaussian, for one numeric column without bins
    max_rows: null # a number draws a smaller sample, for a trial

# Shares of the rows; the rest train. Validation rows choose and test rows score.
# This seed is independent of the training seeds, so every model is scored on the same rows.
split:
  validation: 0.1
  test: 0.3
  seed: 0

# held-out: fit on the training rows. in-sample: fit on all rows, test rows included, as the
# paper does.
protocol: held-out

# The network from a table's columns to features of unit norm.
extractor:
  hidden: 64
  width: 32

# AdamW, on a cosine schedule that starts at learning_rate.
training:
  epochs: 6
  batch_size: 512
  learning_rate: 0.003
  weight_decay: 2.0e-5

# A method may also override `protocol` and any key of `training`.
method_settings:
  ufate-dst:
    lambdas: [0, 0.5, 0.7, 0.8, 0.9, 0.99, 0.999] # the weight of fairness, in [0, 1)
    rff_dim: 256 # D, the number of random Fourier features
    gamma: 0.001 # the ridge γ of the paper's eq. 9
    solve: epoch # solve the encoder once an epoch, or at every step
  ufate-lst:
    lambdas: [0, 0.9]
    rff_dim: 256
    gamma: 0.001
    solve: epoch
    training:
      epochs: 2 # it is handed the labels, so there is little to learn

# The three-layer classifier on each frozen representation.
probe:
  hidden: 32
  epochs: 10
  batch_size: 512
  learning_rate: 0.003

# The models behind the tight data-space curve. They tune themselves, and are always held out.
posterior:
  seed: 0

scoring:
  gap: max # how groups' rates are compared: max or mean over pairs, or their std
  distance_weight: 0.5 # the share of unfairness in a squared distance

plot:
  dpi: 200
