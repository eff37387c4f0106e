"""A dataset's images in one file, and their pixels in a store that training jobs share.

Both are written and read a few images at a time, so memory does not grow with their number.
"""

import hashlib
import io
from itertools import compress, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image, ImageOps
from pyarrow import parquet
from tqdm import tqdm

from ufate import storage
from ufate.data.image_set import Encoded

BLOCK = 128
SCHEMA = pa.schema({"name": pa.string(), "content": pa.binary()})


class BrokenImageError(ValueError):
    """The fault is the data's, and so must never be put down to a model."""


def write_archive(images: Encoded, path: Path) -> str:
    """Store the files as they are, and return the SHA-256 of all their content."""
    digest = hashlib.sha256()
    with (
        storage.atomic_write(path) as partial,
        parquet.ParquetWriter(partial, SCHEMA, use_dictionary=False, write_statistics=False) as out,
    ):
        while block := list(islice(images, BLOCK)):
            names, contents = zip(*block, strict=True)
            out.write_table(pa.table([names, contents], schema=SCHEMA))
            digest.update(b"".join(contents))
    return digest.hexdigest()


def count(archive: Path) -> int:
    return parquet.read_metadata(archive).num_rows


def encoded(archive: Path) -> Encoded:
    file = parquet.ParquetFile(archive, pre_buffer=False)
    for group in range(file.num_row_groups):
        block = file.read_row_group(group, use_threads=False).to_pydict()
        yield from zip(block["name"], block["content"], strict=True)


def encoded_at(archive: Path, rows: np.ndarray) -> Encoded:
    """The images at these places."""
    return compress(encoded(archive), np.bincount(rows) > 0)


def decode(name: str, content: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(content))
        if image.mode.startswith(("I", "F")):
            raise OSError("it has over 8 bits a channel, which would be clipped")
        ImageOps.exif_transpose(image, in_place=True)
        return image if image.mode == "RGB" else image.convert("RGB")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise BrokenImageError(
            f"Cannot read the image {name}: {error}. Replace it, or leave it out."
        ) from error


def central_square(image: Image.Image, size: int) -> Image.Image:
    return ImageOps.fit(image, (size, size))


def write_pixels(archive: Path, size: int | None, path: Path) -> None:
    """A .npy file of bytes [image, height, width, channel]: each image's central square at this
    size, or with None the whole image."""
    if size:
        width = height = size
    else:
        first_name, first_content = next(encoded(archive))
        width, height = decode(first_name, first_content).size
    header = {"descr": "|u1", "fortran_order": False, "shape": (count(archive), height, width, 3)}
    with storage.atomic_write(path) as partial, partial.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for name, content in tqdm(encoded(archive), total=count(archive), mininterval=5):
            image = decode(name, content)
            if size:
                image = central_square(image, size)
            elif image.size != (width, height):
                raise ValueError(
                    f"zoo.decode_once needs images of one size, but the first is {width} × "
                    f"{height} and {name} is {image.width} × {image.height}."
                )
            file.write(image.tobytes())
