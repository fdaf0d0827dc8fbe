"""How long each stage of a load takes, for `metraz load --timings`."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

LOG = logging.getLogger("metraz.timings")


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    LOG.info("%8.2f s  %s", time.perf_counter() - start, name)
