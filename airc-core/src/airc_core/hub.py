"""Downloads from huggingface.co that resume after an interruption.

huggingface_hub's own download starts again from zero in each process.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, RepoFile, get_session, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from airc_core.errors import AircError, describe
from airc_core.supervision import Report

_PROGRESS_SECONDS = 5


def list_files(repo: str) -> list[RepoFile]:
    with _explained():
        tree = HfApi().list_repo_tree(repo, recursive=True)
        return [entry for entry in tree if isinstance(entry, RepoFile)]


def download(
    repo: str, files: Sequence[RepoFile], folder: Path, report: Report
) -> None:
    """Put `files` in `folder` under their base names. Each appears only when whole."""
    folder.mkdir(parents=True, exist_ok=True)
    missing = [file for file in files if not (folder / Path(file.path).name).exists()]
    total, finished = sum(file.size for file in missing), 0
    if missing:
        report(f"Downloading {repo} ({_size(total)}) to {folder}. This happens once.")
    reported = time.monotonic()
    with _explained():
        for file in missing:
            for done in _fetch(repo, file, folder / Path(file.path).name):
                if time.monotonic() - reported >= _PROGRESS_SECONDS:
                    reported = time.monotonic()
                    share = (finished + done) / total
                    report(f"Downloading {repo}: {share:.0%} of {_size(total)}")
            finished += file.size


def _fetch(repo: str, file: RepoFile, target: Path) -> Iterator[int]:
    """Yields how many bytes are on disk so far."""
    # Named for the content, so that parts of two revisions never mix.
    part = target.with_name(f"{file.blob_id}.part")
    with part.open("ab") as out:
        if out.tell() < file.size:
            headers = build_hf_headers() | {"Range": f"bytes={out.tell()}-"}
            url = hf_hub_url(repo, file.path)
            with get_session().stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=120
            ) as response:
                response.raise_for_status()
                if response.status_code != httpx2.codes.PARTIAL_CONTENT:
                    out.seek(out.truncate(0))
                for chunk in response.iter_bytes():
                    out.write(chunk)
                    yield out.tell()
    if not _is_whole(part, file):
        part.unlink()
        raise AircError(f"{file.path} arrived damaged. Start again to fetch it anew.")
    part.replace(target)


def _is_whole(part: Path, file: RepoFile) -> bool:
    if file.lfs is None:
        return part.stat().st_size == file.size
    with part.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.lfs.sha256


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (HfHubHTTPError, httpx2.HTTPStatusError) as error:
        code = error.response.status_code
        raise AircError(f"the model hub answered HTTP {code}") from error
    except (httpx2.HTTPError, OfflineModeIsEnabled) as error:
        problem = f"the model hub can't be reached ({describe(error)})"
        raise AircError(problem) from error


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
