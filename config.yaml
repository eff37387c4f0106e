# The default run: the bundled census data, sized for a laptop.
# To change it, edit this file or pass an overlay with --configfile. An overlay's mappings are
# merged into these, and its lists replace these. Only the jobs that an edit affects run again.

# Each task gets a folder in here. Give an overlay its own, so that it replaces nothing.
results: results

# Datasets and backbones are downloaded to here, and shared by all overlays.
downloads: downloads
mirror: null # a server that stands in for the Census Bureau's or the hub's datasets

# auto: CUDA if there is one, else the CPU, with a notice. cuda: fail without one. cpu.
# Changing it reruns nothing.
device: auto

# On Linux, local jobs are forks of one process that has done their imports. Changing it reruns nothing.
preload: true

# false shows a progress bar, and true each job's details. The log in .snakemake/log/ always has those.
show_jobs: false

# One model is trained for each task, method, notion, λ of the method, and seed.
tasks: [census]
methods: [ufate-dst, ufate-lst] # method_settings lists them all
notions: [dp, eo, eoo] # demographic parity, equal opportunity, equalised odds; also fpr
seeds: [0, 1]

# docs/config.md lists every key of a task, for the paper's datasets and for your own.
task_settings:
  census:
    dataset: census
    target: employed
    positive: 1 # the class that eo conditions on; evident for 0/1, no/yes and false/true
    sensitive: # several entries mean their intersection
      - column: AGEP
        bins: [25, 45, 65] # where each band after the first starts; omit for a group per value
    sensitive_as_input: true # every other column is a feature anyway
    sensitive_kernel: categorical # or gaussian, for one numeric column without bins
    max_rows: null # a number keeps a sample of each part of the split, for a trial

# Shares of the rows; the rest train. Validation rows choose and test rows score.
# This seed is independent of the training seeds, so every model is scored on the same rows.
split:
  validation: 0.1
  test: 0.3
  seed: 0

# held-out: fit on the training rows. in-sample: fit on all rows, test rows included, as the
# paper's text says, though its authors' code holds them out.
protocol: held-out

# The network from a table's columns to features of unit norm.
extractor:
  hidden: 64
  width: 32

# The same for images, unless a task has a frozen `backbone`: a timm model up to one of its stages,
# then an average pool and a linear layer. With stage: null the whole backbone is kept.
image_extractor:
  backbone: resnet18.a1_in1k
  pretrained: true # false starts from random weights, and downloads nothing
  stage: 2
  pool: 3
  width: 256

# AdamW, on a cosine schedule that starts at learning_rate.
training:
  epochs: 6
  batch_size: null # sized for 80 steps an epoch, between 32 and 512 rows
  learning_rate: 0.003
  weight_decay: 2.0e-5

# A method that trains may also override `protocol` and any key of `training`. `scored_by` is probe,
# linear or head. docs/own-methods.md shows how to add a method here.
method_settings:
  ufate-dst:
    lambdas: [0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99] # the weight of fairness, in [0, 1)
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
  arl:
    lambdas: [0, 0.2, 0.35, 0.5, 0.8]
    dim: 2 # of the representation
    adversary_steps: 5 # for each of the encoder's
    adversary_rate: 0.03
  maxent-arl:
    lambdas: [0, 0.3, 0.4, 0.5, 0.7]
    dim: 2
    adversary_steps: 5
    adversary_rate: 0.03
    look_ahead: 2 # the adversary's step that the encoder foresees. 0 is its paper's own update
  fairhsic:
    lambdas: [0, 0.3, 0.5, 0.6, 0.75]
    dim: 1
    training:
      batch_size: 128 # a step forms the batch's kernel matrix
  optnet-arl:
    lambdas: [0, 0.5, 0.7, 0.8, 0.9]
    dim: 1
    gamma: 100 # the ridge of its kernel regressions
    training:
      batch_size: 128 # a step inverts the batch's kernel matrix
  k-topt: # solves on the features of the cross-entropy run of its seed
    lambdas: [0, 0.5, 0.7, 0.9, 0.99]
    rff_dim: 256
    gamma: 0.001
  gap-penalty: # not in the paper: cross-entropy plus a smooth penalty on the gap
    lambdas: [0, 0.4, 0.6, 0.8, 0.95]
    sharpness: 2 # multiplies the logits, whose softmax stands in for the decision
    scored_by: head
  cross-entropy: # the unconstrained reference: one run for each seed
    scored_by: head # a probe of its features would overfit a small table

# snakemake tune: chooses each method's settings and then its values of λ, on the validation rows,
# and writes them to an overlay.
tuning:
  candidates: 4 # for each method, or the size of the largest grid if that is more
  grids: {} # such as {arl: {dim: [1, 2], training: {learning_rate: [0.001, 0.003]}}}
  lambdas: {} # by method, those at which candidates are compared, if fewer than its own will do
  notions: null # under which candidates are compared. null: those above
  seeds: [0]
  points: 6 # values of λ for each task, method and notion. The search tries twice as many

# The three-layer classifier on each frozen representation.
probe:
  hidden: 32
  epochs: 10
  batch_size: 512
  learning_rate: 0.003

# The models behind the tight data-space curve. They tune themselves, and are always held out.
posterior:
  seed: 0
  thorough: false # true fits every base learner to every row, in two or three times as long
  image_folds: 5 # an image task's features come from this many networks, each new to its rows

# Pretrained models, which are scored on every image task. docs/zoo.md has the details.
zoo:
  # Names or patterns from the lists in config/, or {match, max_parameters} with the size in
  # millions.
  models: []
  exclude: []
  local: [] # your checkpoints or embeddings: {library, path}, and optionally name, family and corpus
  prompts: # for zero-shot models: by target column, a prompt for each class
    High_Cheekbones:
      true: This is a photo of a person with high cheekbones.
      false: This is a photo of a person with not high cheekbones.
    gender:
      Male: This is a photo of a male person.
      Female: This is a photo of a female person.
  also_probe: [] # zero-shot models to score by a probe too
  probe_c: null # the inverse penalty of a probe's logistic regression. null: chosen by validation
  probe_rows: null # fit a probe to at most so many rows, and embed no others but the test rows
  tight_curve: false # true gives each model the tight DST of its own features
  max_on_disk: 8 # how many models' weights may be on disk at once
  keep_embeddings: true
  decode_once: false # true keeps the images decoded, for all models: 23 GB for CelebA
  batch_size: 32 # halved whenever memory runs out
  lambda_path: # with some λ, each model also gets a curve from the closed-form solver
    lambdas: []
    rff_dim: 1000
    gamma: 0.001
  finished_only: false # true summarises the models that have finished, and runs no other

# The tasks that each of the paper's items shows. null: all that it can.
items: {comparison: null, table1: null, table2: null, figure1: null, figure3: null, figure4: null}

# A task may have a `scoring` of its own, whose keys replace these.
scoring:
  gap: max # how groups' rates are compared: max or mean over pairs, their std, or their ratio
  favorable: null # the decision that people want. It says who is worse off, and what a ratio is of
  separately: false # true compares each sensitive column's groups on their own
  reference: null # a group to compare each other with, or a mapping from each column to one
  min_group: 30 # a group with fewer rows in a stratum, and under 2% of all, is left out. Or a share
  utility: accuracy # or balanced, squared (with methods: []), or a list of {truth, decision, payoff}
  max_selection: null # at most this share of the rows gets the positive decision
  distance_weight: 0.5 # the share of unfairness in a squared distance

# The λ that stands for a method in Table 1 and distances.csv, chosen on the validation rows.
table1:
  rule: within-share # the best of those above 0 that keep at most this `share` of the gap,
  share: 0.25
  within: 0.02 # or nearly-best: the fairest of those `within` this much of the method's best utility

comparison:
  reference: null # the method that the others are compared with. null: ufate-dst, or else the first

# snakemake publish: writes the folder `published`, from which anyone can rebuild the tables.
publish:
  rows: null # false leaves out everything about single rows. null: true, except for CelebA

plot:
  dpi: 200
  methods: null # the trained methods to draw. null: all
  notions: null # those to draw. null: all
  names: {} # your own for methods, in the figures and tables, such as {arl-8: Ours}
  title: true # false leaves it to your caption
  xlim: null # [left, right] and [bottom, top] of the curves' panels, in the axes' units
  ylim: null
  size: null # [width, height] in inches. [3.25, null] fits a column, and chooses the height
