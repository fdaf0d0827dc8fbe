"""Downloads into a cache, resuming and retrying. A bad answer never replaces a good copy."""

import hashlib
import json
import re
import sys
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import httpx
from filelock import FileLock
from tqdm import tqdm

from metraz import settings
from metraz.errors import MetrazError, NotPublishedError
from metraz.sources.secrets import without_secrets
from metraz_core import __version__

RETRY_WAITS_S = (0.5, 1, 2, 4, 8)
LONGEST_WAIT_S = 120
TIMEOUT_S = 60
# The largest published file, a voivodeship's buildings, is about a tenth of this.
MAX_DOWNLOAD_BYTES = 20 << 30
PASSING_FAILURES = (408, 429, 500, 502, 503, 504)


class _TryAgainError(Exception):
    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class _Cached:
    """One address's folder: the last whole file, a partial one, and what the server said of each."""

    def __init__(self, url: str) -> None:
        self.name = without_secrets(url)
        self.folder = settings.home_dir() / "downloads" / hashlib.sha256(self.name.encode()).hexdigest()[:16]
        file_name = re.sub(r"[^\w.-]", "_", PurePosixPath(unquote(urlsplit(self.name).path)).name)[-100:]
        self.whole = self.folder / "whole" / (file_name.lstrip(".") or "download")
        self.partial = self.folder / "partial"
        self.whole.parent.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        # The database records an address without its password, which stays here, with its owner.
        secret = self.folder / "address"
        if url != self.name:
            secret.write_text(url)
        self.url = secret.read_text() if secret.exists() else url

    def said_of(self, file: Path) -> dict[str, str]:
        note = self.folder / f"{'partial' if file == self.partial else 'whole'}.json"
        return dict(json.loads(note.read_text())) if file.exists() and note.exists() else {}

    def _request_headers(self, may_resume_blind: bool) -> dict[str, str]:
        partial, whole = self.said_of(self.partial), self.said_of(self.whole)
        etag = partial.get("etag", "W/")
        validator = partial.get("last-modified") if etag.startswith("W/") else etag
        # With no validator the file may have been replaced since, so only this run's own bytes are trusted.
        if partial and (validator or may_resume_blind):
            return {
                "Range": f"bytes={self.partial.stat().st_size}-",
                **({"If-Range": validator} if validator else {}),
            }
        conditions = {"If-None-Match": whole.get("etag"), "If-Modified-Since": whole.get("last-modified")}
        return {name: value for name, value in conditions.items() if value}

    def fetch(self, client: httpx.Client, may_resume_blind: bool) -> None:
        with client.stream("GET", self.url, headers=self._request_headers(may_resume_blind)) as response:
            status = response.status_code
            if status == 304 and self.whole.exists():
                return
            if status in (404, 410):
                raise NotPublishedError(f"{self.name} is not published (HTTP {status})")
            if status in PASSING_FAILURES:
                asked = response.headers.get("retry-after", "")
                raise _TryAgainError(f"HTTP {status}", min(int(asked), LONGEST_WAIT_S) if asked.isdecimal() else 0)
            if status not in (200, 206, 416):
                raise MetrazError(f"{self.name}: the server answered HTTP {status}")
            self._receive(response)
        self._check_content()
        (self.folder / "whole.json").unlink(missing_ok=True)
        self.partial.replace(self.whole)
        (self.folder / "partial.json").replace(self.folder / "whole.json")

    def _receive(self, response: httpx.Response) -> None:
        if response.status_code == 200:
            said = {name: response.headers.get(name, "") for name in ("etag", "last-modified", "content-length")}
            self.partial.write_bytes(b"")
            (self.folder / "partial.new").write_text(json.dumps({name: text for name, text in said.items() if text}))
            (self.folder / "partial.new").replace(self.folder / "partial.json")
        total = self.said_of(self.partial).get("content-length")
        size = self.partial.stat().st_size if self.partial.exists() else 0
        continues = re.fullmatch(rf"bytes {size}-\d+/{total or '.*'}", response.headers.get("content-range", ""))
        if response.status_code != 200 and not continues:
            self.partial.unlink(missing_ok=True)
            raise _TryAgainError("the file changed while it was being fetched")
        print(f"Downloading {self.name}", file=sys.stderr)
        bar = tqdm(total=int(total or 0), initial=size, unit="B", unit_scale=True, leave=False, disable=None)
        with self.partial.open("ab") as file, bar:
            for chunk in response.iter_bytes():
                size += file.write(chunk)
                bar.update(len(chunk))
                if max(size, int(total or 0)) > MAX_DOWNLOAD_BYTES:
                    self.partial.unlink()
                    raise MetrazError(f"{self.name} is over {MAX_DOWNLOAD_BYTES >> 30} GB, which is the limit")

    def _check_content(self) -> None:
        with self.partial.open("rb") as file:
            head = file.read(1024)
        is_page = re.search(rb"(?i)<!doctype html|<html", head) and not head.startswith(b"PK")
        if is_page or (self.whole.suffix.lower() == ".zip" and not zipfile.is_zipfile(self.partial)):
            self.partial.unlink()
            if head.startswith(b"PK"):
                raise _TryAgainError("the archive arrived cut off")
            if b"nie istnieje" in head:
                raise NotPublishedError(f"{self.name} is not published")
            raise MetrazError(f"{self.name}: the server sent an error page instead of data")


def _fetch_with_retries(cached: _Cached) -> None:
    headers = {"User-Agent": f"metraz/{__version__}", "Accept-Encoding": "identity"}
    waits_s = list(RETRY_WAITS_S)
    received, most_received = False, 0
    with httpx.Client(follow_redirects=True, timeout=TIMEOUT_S, headers=headers) as client:
        while True:
            before = cached.partial.stat().st_mtime_ns if cached.partial.exists() else None
            try:
                return cached.fetch(client, may_resume_blind=received)
            except (httpx.TransportError, _TryAgainError) as error:
                now = cached.partial.stat() if cached.partial.exists() else None
                received = received or (now is not None and now.st_mtime_ns != before)
                # A download that keeps gaining ground keeps its retries.
                if received and now and now.st_size > most_received:
                    waits_s, most_received = list(RETRY_WAITS_S), now.st_size
                if not waits_s:
                    raise MetrazError(f"{cached.name} could not be downloaded: {error}") from None
                wait_s = max(waits_s.pop(0), getattr(error, "wait_s", 0))
                print(f"{cached.name}: {error}; trying again in {wait_s:g} s", file=sys.stderr)
                time.sleep(wait_s)


@contextmanager
def downloaded(url: str) -> Iterator[Path]:
    """The current file at `url`, which no other process replaces while it is in use."""
    try:
        httpx.URL(url)  # refuses a malformed address before a folder is made for it
        cached = _Cached(url)
    except (httpx.InvalidURL, ValueError):
        raise MetrazError("the address cannot be read. In a password, write @ as %40 and / as %2F.") from None
    with FileLock(cached.folder / "lock"):
        try:
            _fetch_with_retries(cached)
        except httpx.HTTPError as error:
            raise MetrazError(f"{cached.name} could not be downloaded: {error}") from None
        yield cached.whole
