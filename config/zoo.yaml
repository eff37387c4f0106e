# Pretrained models on the same test images, for Figure 4. Apply it after config/celeba.yaml or
# config/fairface.yaml.
zoo:
  models:
    - mobilenetv3_small_100.lamb_in1k
    - mobilenetv3_large_100.ra_in1k
    - efficientnet_b0.ra_in1k
    - resnet18.a1_in1k
    - resnet50.a1_in1k
    - microsoft/resnet-50
    - vit_tiny_patch16_224.augreg_in21k_ft_in1k
    - vit_small_patch16_224.augreg_in21k_ft_in1k
    - google/vit-base-patch16-224
    - facebook/dinov2-small
    - google/siglip-base-patch16-224
  also_probe: [google/siglip-base-patch16-224]
  probe_rows: 1500
