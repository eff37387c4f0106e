# Four pretrained models on the same images. Apply it after config/fairface.yaml.
zoo:
  models: [resnet18.a1_in1k, resnet50.a1_in1k, google/vit-base-patch16-224, facebook/dinov2-small]
  max_on_disk: 1
  lambda_path: {lambdas: [0, 0.5, 0.9, 0.99]}
