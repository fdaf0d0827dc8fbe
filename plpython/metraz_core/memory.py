"""What one connection has lately worked out, so that a report or a loop need not fit the same model again."""

MOST_KEPT = 64
_kept: dict[str, str] = {}


def recall(key: str) -> str | None:
    return _kept.get(key)


def remember(key: str, text: str) -> str:
    if len(_kept) >= MOST_KEPT:
        oldest = next(iter(_kept))
        del _kept[oldest]
    _kept[key] = text
    return text
