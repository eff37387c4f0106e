"""The extractor for images: the first stages of a timm backbone, pooled and projected."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from ufate.methods.device import channels_last
from ufate.methods.extractors import Extractor
from ufate.methods.rows import StoredImages


class ImageExtractor(Extractor):
    """With resnet18, stage 2 and pool 3 this is the paper's: 2,048 features at 112 pixels.

    Args:
        size: The side of the stored images.
        pretrained: Start from the backbone's published weights, or else from random ones.
        stage: The last of timm's feature stages to keep, or None for the whole, pooled backbone.
        pool: The side of the average pool after that stage.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        size: int,
        *,
        backbone: str,
        pretrained: bool,
        stage: int | None,
        pool: int,
        width: int,
    ) -> None:
        super().__init__()
        if not timm.is_model(backbone):
            raise ValueError(f"timm has no backbone named {backbone!r}.")
        config: Any = timm.get_pretrained_cfg(backbone)
        options: dict[str, Any] = {}
        if config.fixed_input_size:
            options["img_size"] = size
        if stage is None:
            options |= {"num_classes": 0}
        else:
            options |= {"features_only": True, "out_indices": (stage,)}
        self.width = width
        self.pool = pool
        self.backbone = timm.create_model(backbone, pretrained, **options)
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(getattr(config, name)).view(3, 1, 1))
        with torch.no_grad():
            n_features = self.eval()._pooled(torch.zeros(1, 3, size, size)).shape[1]
        self.projection = nn.Linear(n_features, width)
        channels_last(self)

    def forward(self, images: StoredImages) -> Tensor:
        pixels = images.load(self.mean.device).float().sub_(self.mean).div_(self.std)
        # bfloat16 has float32's range, so no loss scaling is needed. What follows stays exact.
        use_bfloat16 = pixels.is_cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(pixels.device.type, torch.bfloat16, enabled=use_bfloat16):
            features = self._pooled(pixels)
        return functional.normalize(self.projection(features.float()))

    def _pooled(self, pixels: Tensor) -> Tensor:
        features = self.backbone(pixels)
        if isinstance(features, Tensor):
            return features
        last = features[0]  # `out_indices` asks for just one stage
        if getattr(self.backbone, "output_fmt", None) == "NHWC":
            last = last.permute(0, 3, 1, 2)
        height, width = last.shape[2:]
        return functional.avg_pool2d(last, min(self.pool, height, width)).flatten(1)
