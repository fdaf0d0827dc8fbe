"""Runs one load at a time in a process of its own, so that pages stay quick, and follows its progress."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from metraz.errors import MetrazError

NEWS_KEPT = 200


@dataclass
class Job:
    name: str
    process: subprocess.Popen[str]
    is_running: bool = True
    # Of the download or the file at hand.
    unit: str = ""
    done: int = 0
    total: int | None = None
    # As `load_job` tells them.
    news: list[str] = field(default_factory=list)
    outcomes: list[dict[str, Any]] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        return all(each["outcome"] == "failed" for each in self.outcomes)

    def follow(self) -> None:
        with self.process as process:
            for line in process.stdout or ():
                match json.loads(line):
                    case {"news": news}:
                        self.news = [*self.news[-NEWS_KEPT:], news]
                    case {"unit": unit, "done": done, "total": total}:
                        self.unit, self.done, self.total = unit, done, total
                    case outcome:
                        self.outcomes.append(outcome)
        if process.returncode:
            self.outcomes.append(
                {"source": self.name, "outcome": "failed", "code": None, "error": "it was interrupted"}
            )
        self.is_running = False


class Loader:
    def __init__(self, database: str | None) -> None:
        self.database = database
        # The running one, or else the last.
        self.job: Job | None = None
        self._turn = threading.RLock()

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """No other load starts meanwhile."""
        with self._turn:
            if self.job and self.job.is_running:
                raise MetrazError("another load is running. Wait until it ends.")
            yield

    def start(self, name: str, *arguments: str) -> None:
        with self.reserved():
            command = [sys.executable, "-P", "-m", "metraz.web.load_job", self.database or "", *arguments]
            self.job = Job(name, subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True))
            threading.Thread(target=self.job.follow, daemon=True).start()

    def close(self) -> None:
        """A load that is cut short stores nothing."""
        if self.job and self.job.is_running:
            self.job.process.terminate()
