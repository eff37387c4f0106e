# Two pretrained ResNets on the same 6,000 images. Apply it after config/fairface.yaml.
zoo:
  models: [resnet18.a1_in1k, resnet50.a1_in1k]
  max_on_disk: 1
  lambda_path: {lambdas: [0, 0.5, 0.9, 0.99]}
