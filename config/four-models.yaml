# Two transformers beside the ResNets, on fewer images. Apply it after config/zoo.yaml.
results: results/fairface-four-models
methods: [ufate-dst, ufate-lst]
task_settings:
  fairface: {first_rows: {train: 1500, test: 1000}}
zoo:
  models: [resnet18.a1_in1k, resnet50.a1_in1k, google/vit-base-patch16-224, facebook/dinov2-small]
