"""The CoordDR-UNet authors' published checkpoint: its terms, and fetching it on request."""

import hashlib
import http.client
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from trusviewer.domain.errors import TrusError, about, one_line
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.inference.library import user_folder

MAX_CHECKPOINT_BYTES = 300 * 2**20
_RANGE_NOT_SATISFIABLE = 416


@dataclass(frozen=True)
class Published:
    url: str
    blob_hash: str
    terms: str


PUBLISHED = {
    "coorddr-authors": Published(
        "https://raw.githubusercontent.com/pimed/TRUSGlandSegmentation/"
        "f5f4651bd0acb9a12964f864125742d5fcb4a319/weights/"
        "prostateUS.unetcoord_100Per_lesion_LKD_lr_0.0001_32.gaussian_noise/"
        "unet_model_checkpoint.pt",
        "e35f34fb55aad26ac17300db361ddb1e2d3f81cb",
        "These are the CoordDR-UNet authors' weights (Stanford PIMed), from "
        "github.com/pimed/TRUSGlandSegmentation. They have no terms of their own. That repository "
        "is under CC0 1.0, its model code under Apache-2.0, and its README limits it to research "
        "use. Credit the authors. Downloading tells GitHub your network address, and nothing else.",
    )
}


def published(name: str) -> Published:
    if name not in PUBLISHED:
        raise TrusError(f"there is no download {name!r}; choose {', '.join(PUBLISHED)}")
    return PUBLISHED[name]


def blob_hash(path: Path) -> str:
    """Git's hash of a file, which is how its repository identifies it."""
    contents = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(contents) + contents).hexdigest()


def download(name: str, progress: Progress = unwatched) -> Path:
    """Fetch and verify a checkpoint. An interrupted transfer goes on from where it stopped."""
    source, path = published(name), user_folder("downloads") / f"{name}.pt"
    with about(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        if blob_hash(path) == source.blob_hash:
            return path
    try:
        _fetch_rest(source.url, path, progress)
    except (OSError, http.client.HTTPException) as error:
        if not (isinstance(error, urllib.error.HTTPError) and error.code == _RANGE_NOT_SATISFIABLE):
            cause = one_line(error)
            raise TrusError(
                f"the download of {name} stopped ({cause}); try again to go on"
            ) from error
    if blob_hash(path) != source.blob_hash:
        path.unlink()
        raise TrusError(f"the download of {name} is not the published file, and was deleted")
    return path


def _fetch_rest(url: str, path: Path, progress: Progress) -> None:
    request = urllib.request.Request(url, headers={"Range": f"bytes={path.stat().st_size}-"})
    with urllib.request.urlopen(request, timeout=20) as answer:
        continued = answer.status == http.HTTPStatus.PARTIAL_CONTENT
        with path.open("ab" if continued else "wb") as file:
            total = file.tell() + (answer.length or 0)
            while file.tell() <= MAX_CHECKPOINT_BYTES and (chunk := answer.read1(2**16)):
                file.write(chunk)
                progress(file.tell() / max(total, file.tell()))
            if file.tell() < min(total, MAX_CHECKPOINT_BYTES):
                raise ConnectionError("the connection closed early")
