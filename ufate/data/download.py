"""Downloads that show progress, retry, are checked, and appear only when whole."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pooch
import pyarrow as pa
import requests

RETRIES = 3
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, pa.ArrowInvalid)
BY_HAND = "Try again later, or get the files another way and give their folder as the task's path."


class Remote(NamedTuple):
    url: str
    name: str  # within the dataset's folder
    sha256: str | None = None


def fetch(
    url: str, path: Path, sha256: str | None = None, check: Callable[[Path], None] | None = None
) -> None:
    """A file that is already there and has this checksum is kept."""

    def get(url: str, partial: str, *_: Any) -> None:
        pooch.HTTPDownloader(progressbar=True, timeout=60, chunk_size=2**20)(url, partial, None)
        refuse_web_page(Path(partial), url)
        if check:
            check(Path(partial))

    files = pooch.Pooch(
        path.parent,
        base_url="",
        registry={path.name: sha256},
        urls={path.name: url},
        retry_if_failed=RETRIES,
    )
    try:
        files.fetch(path.name, downloader=get)
    except (OSError, ValueError) as error:
        raise ValueError(f"Could not download {url}: {error}\n{BY_HAND}") from error


def shards(repository: str, config: str, mirror: str | None) -> list[Remote]:
    """The Parquet files of one config of a hub dataset, each with the hub's SHA-256."""
    from huggingface_hub import HfApi, hf_hub_url  # tables need no hub

    try:
        entries: Any = list(HfApi(mirror).list_repo_tree(repository, config, repo_type="dataset"))
    except Exception as error:  # the hub's HTTP library differs between its releases
        raise ValueError(f"Could not list {repository} on the hub: {error}\n{BY_HAND}") from error
    return [
        Remote(
            hf_hub_url(repository, entry.path, repo_type="dataset", endpoint=mirror),
            f"{config}/{Path(entry.path).name}",
            entry.lfs.sha256,
        )
        for entry in entries
        if getattr(entry, "lfs", None) and entry.path.endswith(".parquet")  # a folder has none
    ]


def fetch_shards(repository: str, config: str, folder: Path, mirror: str | None) -> None:
    for url, name, sha256 in shards(repository, config, mirror):
        fetch(url, folder / name, sha256)


def size_at(url: str) -> int:
    """In bytes. It starts a real download, since a firewall may block where that redirects to."""
    try:
        with requests.get(url, stream=True, timeout=30) as response:
            response.raise_for_status()
            return int(response.headers.get("Content-Length", 0))
    except OSError as error:
        raise ValueError(f"Cannot reach {url}: {error}") from error


def refuse_web_page(path: Path, name: str | None = None) -> None:
    with path.open("rb") as file:
        if file.read(200).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise ValueError(
                f"{name or path} is a web page, not data. Servers such as Google Drive send one "
                "when a download quota is used up. Download the file again later."
            )


def damaged(path: Path, error: Exception) -> ValueError:
    return ValueError(f"{path} is cut off or damaged ({error}). Download it again.")
