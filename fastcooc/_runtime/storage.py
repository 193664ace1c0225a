"""The stored format: a folder of ``.npy`` and ``.json`` files, listed in ``fastcooc.json``."""

from __future__ import annotations

import json
import os
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from fastcooc._runtime.atomic import require_writable, staged

Parts: TypeAlias = dict[str, Any]  # arrays, and values that JSON can hold

MANIFEST = "fastcooc.json"
VERSION = 1
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # file managers leave these in any folder


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == "fastcooc" else None


def require_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that holds anything that fastcooc did not write."""
    folder = Path(path)
    require_writable(folder)
    if not folder.exists():
        return
    if os.path.ismount(folder.resolve()):
        raise FileExistsError(
            f"{path} is a mount point, which cannot be replaced; name a folder in it"
        )
    if not folder.is_dir():
        raise FileExistsError(f"{path} is a file, and will not be replaced by a folder")
    manifest = _manifest(folder)
    ours = {MANIFEST, *manifest.get("files", ())} if manifest else set()
    foreign = sorted(set(os.listdir(folder)) - ours - LITTER)
    if foreign:
        raise FileExistsError(
            f"{path} will not be replaced: it holds {foreign[0]!r}, which fastcooc did not write"
        )


@contextmanager
def new_folder(path: str | os.PathLike[str], kind: str) -> Iterator[Path]:
    """Yield a folder to fill, which then replaces what fastcooc stored at ``path`` before."""
    require_replaceable(path)
    with staged(Path(path)) as folder:
        folder.mkdir()
        yield folder
        files = sorted(os.listdir(folder))
        manifest = {"format": "fastcooc", "version": VERSION, "kind": kind, "files": files}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))
        require_replaceable(path)  # filling it may have taken long


def write(path: str | os.PathLike[str], kind: str, parts: Parts) -> None:
    """Store the parts of one thing."""
    with new_folder(path, kind) as folder:
        write_parts(folder, parts)


def write_parts(folder: Path, parts: Parts) -> None:
    """Write a file for each part."""
    for name, part in parts.items():
        if isinstance(part, np.ndarray):
            np.save(folder / f"{name}.npy", part, allow_pickle=False)
        else:
            (folder / f"{name}.json").write_text(json.dumps(part))


@contextmanager
def read(path: str | os.PathLike[str], *, mmap: bool) -> Iterator[tuple[str, Parts]]:
    """Yield a stored thing's kind and parts. What the block finds wrong is reported as damage."""
    folder = Path(path)
    folder.stat()
    manifest = _manifest(folder)
    if manifest is None:
        raise ValueError(f"{path} is not a fastcooc folder: it has no readable {MANIFEST}")
    if manifest.get("version") != VERSION:
        raise ValueError(
            f"{path} has format version {manifest.get('version')!r}, and this fastcooc reads "
            f"version {VERSION}; upgrade fastcooc"
        )
    try:
        files = [folder / Path(name).name for name in manifest["files"]]
        files = [file for file in files if file.suffix in (".npy", ".json")]
        yield manifest["kind"], {file.stem: _read_part(file, mmap) for file in files}
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}") from None
    except (ValueError, TypeError, OverflowError, FileNotFoundError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _read_part(file: Path, mmap: bool) -> Any:
    try:
        if file.suffix == ".json":
            return json.loads(file.read_bytes())
        mapped = np.lib.format.open_memmap(file, "r")  # checks the header against the file's size
    except (ValueError, EOFError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(f"{file.name}: {error}") from None
    return mapped if mmap else np.load(file, allow_pickle=False)
