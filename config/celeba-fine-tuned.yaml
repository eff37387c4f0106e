# The paper's CelebA study with its own extractor, fine-tuned, at a size that needs no GPU.
# Tune it with config/tuning-sample.yaml, as docs/comparing.md describes.
results: results/celeba-fine-tuned
tasks: [celeba]
methods: [ufate-dst, ufate-lst, arl, k-topt, cross-entropy]
notions: [dp, eo]
seeds: [0, 1, 2]

task_settings:
  celeba:
    dataset: celeba
    path: null # a folder with all of its images or some, in place of the download
    image_size: 64
    target: High_Cheekbones
    positive: true
    sensitive: [{column: Male}, {column: Young}]

image_extractor: {pool: 2} # at 64 pixels, this gives the paper's 2,048 features
training: {epochs: 2, learning_rate: 0.001}
scoring: {gap: std}
# As in celeba.yaml, so that both runs are scored on the same people.
split: {validation: 0.2, test: 0.3}

tuning:
  notions: [dp]
  points: 4
  lambdas: {ufate-dst: [0, 0.7, 0.95], arl: [0, 0.35, 0.6], k-topt: [0, 0.7, 0.95]}
