"""Finding a data set's files, and downloading those that are missing."""

import logging
import os
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ssl_graph.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteFile:
    name: str
    checksum: str  # SHA-256, or "md5:…" where the makers publish only that.
    mirrors: tuple[str, ...]


def is_offline() -> bool:
    return os.environ.get("SSL_GRAPH_OFFLINE", "0") not in ("", "0")


def resolve_data_dir(configured: str | None) -> Path:
    if chosen := configured or os.environ.get("SSL_GRAPH_DATA"):
        return Path(chosen).expanduser()
    import pooch

    return pooch.os_cache("ssl_graph")


def find(names: Iterable[str], folders: Iterable[Path]) -> Path | None:
    """The first of `names` that exists in one of `folders`."""
    candidates = [folder / name for name in names for folder in folders]
    return next((path for path in candidates if path.exists()), None)


def download(file: RemoteFile, folder: Path) -> Path:
    """Fetch `file` into `folder` from the first mirror whose copy has the right checksum."""
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    reason = "SSL_GRAPH_OFFLINE is set"
    for mirror in () if is_offline() else file.mirrors:
        log.info(f"Downloading {mirror}{file.name}")
        try:
            pooch.retrieve(
                mirror + file.name,
                known_hash=file.checksum,
                fname=file.name,
                path=folder,
                downloader=pooch.HTTPDownloader(progressbar=True, timeout=20),
            )
        except ValueError:
            reason = "the download had the wrong checksum"
        except OSError as error:  # The errors of `requests` are OSErrors too.
            reason = error.strerror or type(error).__name__
        else:
            return folder / file.name
    raise InputError(
        f"{file.name} is missing and could not be downloaded ({reason}). "
        f"Get it from {file.mirrors[0]}{file.name} and put it in {folder}, or set data_dir."
    )


def archived_files(source: Path, wanted: Collection[str]) -> dict[str, bytes]:
    """Those of the `wanted` files that a folder or a tar archive holds."""
    with reading(source):
        if source.is_dir():
            return {p.name: p.read_bytes() for p in source.iterdir() if p.name in wanted}
        with tarfile.open(source) as archive:
            return {
                name: file.read()
                for entry in archive
                if (name := PurePosixPath(entry.name).name) in wanted
                and (file := archive.extractfile(entry))
            }


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever a damaged file makes its parser raise as bad input that names the file."""
    try:
        yield
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as e:
        raise InputError(
            f"{path} is truncated or corrupt ({e}). Replace it, or delete it to download it again."
        ) from e
