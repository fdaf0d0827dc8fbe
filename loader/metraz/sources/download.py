"""Downloads into a cache, resuming and retrying. A bad answer never replaces a good copy."""

import hashlib
import json
import re
import ssl
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import httpx
import socksio
from filelock import FileLock

from metraz import progress, settings
from metraz.errors import DownloadError, MetrazError, NotPublishedError, OverLimitError
from metraz.sources.secrets import without_secrets
from metraz_core import __version__

# Six minutes in all, since the host drops connections for minutes on end.
RETRY_WAITS_S = (0.5, 1, 2, 4, 8, 15, 30, 60, 60, 60, 60, 60)
# For a host that cannot be reached at all, or has just used up the waits above.
FEW_RETRIES = 5
GIVEN_UP_FOR_S = 900
LONGEST_WAIT_S = 120
TIMEOUT_S = 60
# The largest published file, a voivodeship's buildings, is about a tenth of this.
MAX_DOWNLOAD_BYTES = 20 << 30
PASSING_FAILURES = (408, 429, 500, 502, 503, 504)

# By host: those that have answered, and when each other was given up on.
_answering: set[str] = set()
_given_up_at: dict[str, float] = {}


class _TryAgainError(Exception):
    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class _Cached:
    """One address's folder: the last whole file, a partial one, and what the server said of each."""

    def __init__(self, url: str) -> None:
        self.name, self.host = without_secrets(url), urlsplit(url).netloc.rpartition("@")[2]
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
            _answering.add(self.host)
            if status == 304 and self.whole.exists():
                return
            if status in (404, 410):
                raise NotPublishedError(f"{self.name} is not published (HTTP {status})")
            if status in PASSING_FAILURES:
                asked = response.headers.get("retry-after", "")
                raise _TryAgainError(f"HTTP {status}", min(int(asked), LONGEST_WAIT_S) if asked.isdecimal() else 0)
            if status not in (200, 206, 416):
                raise DownloadError(f"{self.name}: the server answered HTTP {status}")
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
        progress.tell(f"Downloading {self.name}")
        with self.partial.open("ab") as file, progress.counting("B", int(total or 0), size) as advance:
            for chunk in response.iter_bytes():
                size += file.write(chunk)
                advance(len(chunk))
                if max(size, int(total or 0)) > MAX_DOWNLOAD_BYTES:
                    self.partial.unlink()
                    raise OverLimitError(f"{self.name} is over {MAX_DOWNLOAD_BYTES >> 30} GB, which is the limit")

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
            raise DownloadError(f"{self.name}: the server sent an error page instead of data")


def _tls_failure(error: BaseException | None) -> ssl.SSLError | None:
    """Trying again does not mend one, unless it is only a connection dropped during the handshake."""
    while error is not None and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    is_dropped = isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError)
    return None if is_dropped else error


def _retries_allowed(cached: _Cached, error: Exception) -> int:
    is_unreachable = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) and cached.host not in _answering
    was_given_up = time.monotonic() < _given_up_at.get(cached.host, -GIVEN_UP_FOR_S) + GIVEN_UP_FOR_S
    return min(FEW_RETRIES, len(RETRY_WAITS_S)) if is_unreachable or was_given_up else len(RETRY_WAITS_S)


def _client() -> httpx.Client:
    headers = {"User-Agent": f"metraz/{__version__}", "Accept-Encoding": "identity"}
    try:
        return httpx.Client(follow_redirects=True, timeout=TIMEOUT_S, headers=headers)
    except ValueError, httpx.InvalidURL:
        # The library's message would repeat the address, and so its password.
        raise DownloadError(
            "the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY is not an http://, https:// or socks5:// address"
        ) from None


def _fetch_with_retries(cached: _Cached) -> None:
    retries, received, most_received = 0, False, 0
    with _client() as client:
        while True:
            before = cached.partial.stat().st_mtime_ns if cached.partial.exists() else None
            try:
                return cached.fetch(client, may_resume_blind=received)
            except (httpx.TransportError, socksio.SOCKSError, _TryAgainError) as error:
                if isinstance(error, httpx.ConnectError) and (failure := _tls_failure(error)):
                    raise DownloadError(
                        f"{cached.name}: no secure connection could be made ({failure.reason or failure}). Check the "
                        "address and this computer's clock. If your network uses a certificate of its own, name its "
                        "file in SSL_CERT_FILE."
                    ) from None
                now = cached.partial.stat() if cached.partial.exists() else None
                received = received or (now is not None and now.st_mtime_ns != before)
                # A download that keeps gaining ground keeps its retries.
                if received and now and now.st_size > most_received:
                    retries, most_received = 0, now.st_size
                if retries >= _retries_allowed(cached, error):
                    _given_up_at[cached.host] = time.monotonic()
                    raise DownloadError(f"{cached.name} could not be downloaded: {error}") from None
                wait_s = max(RETRY_WAITS_S[retries], getattr(error, "wait_s", 0))
                retries += 1
                progress.tell(f"{cached.name}: {error}; trying again in {wait_s:g} s")
                time.sleep(wait_s)


def _cache_of(url: str) -> _Cached:
    try:
        httpx.URL(url)  # refuses a malformed address before a folder is made for it
        return _Cached(url)
    except httpx.InvalidURL, ValueError:
        raise MetrazError("the address cannot be read. In a password, write @ as %40 and / as %2F.") from None


def has_copy(url: str) -> bool:
    return _cache_of(url).whole.exists()


def is_cheap_to_check(url: str) -> bool:
    """Whether its server can say that it is unchanged, without sending it."""
    cached = _cache_of(url)
    return bool(cached.said_of(cached.whole).keys() & {"etag", "last-modified"})


@contextmanager
def downloaded(url: str, *, may_use_copy: bool = False) -> Iterator[Path]:
    """The current file at `url`, which no other process replaces while it is in use."""
    cached = _cache_of(url)
    # One thread fetches the file, and another lets go of it.
    with FileLock(cached.folder / "lock", thread_local=False):
        try:
            if not (may_use_copy and cached.whole.exists()):
                _fetch_with_retries(cached)
        except httpx.HTTPError as error:
            raise DownloadError(f"{cached.name} could not be downloaded: {error}") from None
        yield cached.whole
