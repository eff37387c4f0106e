"""Downloads that show progress, retry, are checked, and appear only when whole."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pooch
import pyarrow as pa

RETRIES = 3
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, pa.ArrowInvalid)
BY_HAND = "Try again later, or get the files another way and give their folder as the task's path."


def fetch(
    url: str, path: Path, sha256: str | None = None, check: Callable[[Path], None] | None = None
) -> None:
    """A file that is already there and has this checksum is kept."""

    def get(url: str, partial: str, *_: Any) -> None:
        pooch.HTTPDownloader(progressbar=True, timeout=60, chunk_size=2**20)(url, partial, None)
        refuse_web_page(Path(partial), url)
        if check:
            check(Path(partial))

    files = pooch.Pooch(path.parent, "", {path.name: sha256}, {path.name: url}, RETRIES)
    try:
        files.fetch(path.name, downloader=get)
    except (OSError, ValueError) as error:
        raise ValueError(f"Could not download {url}: {error}\n{BY_HAND}") from error


def fetch_shards(repository: str, config: str, folder: Path, mirror: str | None) -> None:
    """The Parquet files of one config of a hub dataset, each checked against the hub's SHA-256."""
    from huggingface_hub import HfApi, RepoFile, hf_hub_url  # tables need no hub

    try:
        entries = list(HfApi(mirror).list_repo_tree(repository, config, repo_type="dataset"))
    except Exception as error:  # the hub's HTTP library differs between its releases
        raise ValueError(f"Could not list {repository} on the hub: {error}\n{BY_HAND}") from error
    for entry in entries:
        if isinstance(entry, RepoFile) and entry.lfs and entry.path.endswith(".parquet"):
            url = hf_hub_url(repository, entry.path, repo_type="dataset", endpoint=mirror)
            fetch(url, folder / config / Path(entry.path).name, entry.lfs.sha256)


def refuse_web_page(path: Path, name: str | None = None) -> None:
    with path.open("rb") as file:
        if file.read(200).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise ValueError(
                f"{name or path} is a web page, not data. Servers such as Google Drive send one "
                "when a download quota is used up. Download the file again later."
            )


def damaged(path: Path, error: Exception) -> ValueError:
    return ValueError(f"{path} is cut off or damaged ({error}). Download it again.")
