"""Progress on standard error, with a bar where that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from metraz.progress import Advance, Listener


class TerminalListener(Listener):
    def tell(self, news: str) -> None:
        from tqdm import tqdm

        tqdm.write(news, sys.stderr)

    def warn(self, doubt: str) -> None:
        self.tell(f"Warning: {doubt}")

    @contextmanager
    def counting(self, unit: str, total: int | None, done: int) -> Iterator[Advance]:
        from tqdm import tqdm

        with tqdm(total=total, initial=done, unit=unit, unit_scale=True, leave=False, disable=None, delay=0.5) as bar:
            yield bar.update
