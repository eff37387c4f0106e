results: results/scans
tasks: [scans]
task_settings:
  scans:
    dataset: images
    path: scans
    labels: scans.csv
    backbone: facebook/dinov2-small
    target: finding
    positive: fracture
    sensitive: [{column: sex}]
---
zoo:
  models:
    - resnet50.a1_in1k
    - open_clip/ViT-B-*
    - facebook/dinov2-small
    - transformers/microsoft/swin-tiny-patch4-window7-224 # any on the hub, under its library's name
    - {match: "timm/convnext*", max_parameters: 100} # millions; for CLIP, of the image tower
  exclude: ["*_384.*"]
  local:
    - {library: timm, path: checkpoints/mine, corpus: our own}
    - {library: embeddings, path: features.npy}
