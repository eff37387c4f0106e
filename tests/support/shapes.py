"""Pictures of coloured shapes, and a tiny OpenCLIP model that has learnt to name them."""

import io
import json

import numpy as np
import open_clip
import pandas as pd
import torch
from PIL import Image, ImageDraw
from safetensors.torch import save_file
from torch.nn import functional

PROMPTS = {"red": "a red shape", "blue": "a blue shape"}
CONFIG = {
    "embed_dim": 16,
    "quick_gelu": True,
    "vision_cfg": {"image_size": 16, "patch_size": 8, "layers": 1, "width": 16, "head_width": 8},
    "text_cfg": {"context_length": 6, "vocab_size": 49408, "layers": 1, "width": 8, "heads": 1},
}


def picture(row):
    """Its grey level is twice its row number, so that a mix-up of images and labels would show."""
    Image.new("L", (18, 22), 2 * int(row)).save(content := io.BytesIO(), "JPEG", quality=100)
    return content.getvalue()


def pictures(n, seed):
    """A fifth of the labels are wrong, so that no classifier is perfect."""
    rng = np.random.default_rng(seed)
    labels = pd.DataFrame({"shape": rng.choice(["ellipse", "rectangle"], n)})
    red = rng.random(n) < np.where(labels["shape"] == "ellipse", 0.75, 0.25)
    images = []
    for shape, is_red, (x, y, green) in zip(
        labels["shape"], red, rng.integers(8, size=(n, 3)), strict=True
    ):
        images.append(Image.new("RGB", (24, 24), "grey"))
        fill = (230 * is_red, 15 * green, 230 * ~is_red)
        getattr(ImageDraw.Draw(images[-1]), shape)((x, y, x + 15, y + 15), tuple(map(int, fill)))
    return images, labels.assign(colour=np.where(red ^ (rng.random(n) < 0.2), "red", "blue"))


def write_dataset(folder, n=240):
    images, labels = pictures(n, seed=0)
    folder.mkdir()
    for row, image in enumerate(images):
        image.save(folder / f"{row}.png")
    labels.assign(file=[f"{row}.png" for row in range(n)], site=np.arange(n) % 2).to_csv(
        folder / "labels.csv", index=False
    )


def write_clip(folder):
    folder.mkdir()
    preprocessing = {"mean": [0.3, 0.6, 0.5], "std": [0.2, 0.3, 0.4]}  # not the defaults
    config = {"model_cfg": CONFIG, "preprocess_cfg": preprocessing}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    torch.manual_seed(0)
    model, _, transform = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    tokens = open_clip.get_tokenizer(f"local-dir:{folder}")(list(PROMPTS.values()))
    images, labels = pictures(200, seed=1)
    pixels, blue = (
        torch.stack(list(map(transform, images))),
        torch.tensor(list(labels["colour"] == "blue")),
    )
    optimizer = torch.optim.Adam(model.parameters(), 0.003)
    for _ in range(30):
        cosines = (
            model.encode_image(pixels, normalize=True) @ model.encode_text(tokens, normalize=True).T
        )
        optimizer.zero_grad()
        functional.cross_entropy(5 * cosines, blue.long()).backward()
        optimizer.step()
    save_file(model.state_dict(), folder / "open_clip_model.safetensors")
