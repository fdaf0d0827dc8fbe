"""Names the bands in a user's files, and settles which are meant."""

import re
from pathlib import Path
from typing import Any

from rasterio.enums import ColorInterp

from metraz.errors import MetrazError

# As Sentinel-2 and Landsat name a band's file.
BAND_IN_NAME = re.compile(r"(?i)(?<![a-z0-9])B0?(8A|[1-9]\d?)(?![a-z0-9])")

# The number of each band in one file, by its name.
BandNumbers = dict[str, int]


def _plain(band: str) -> str:
    """B04, b4 and B4 are one name."""
    named = BAND_IN_NAME.fullmatch(band.strip())
    return f"B{named[1].upper()}" if named else band.strip().lower()


def band_numbers(path: Path, raster: Any, place_among_twins: int) -> BandNumbers:
    """A lone band is named by its file, or else by its turn among files of that extent."""
    numbers = [number for number, role in enumerate(raster.colorinterp, 1) if role != ColorInterp.alpha]
    if len(numbers) == 1:
        named = BAND_IN_NAME.findall(path.stem)
        return {f"B{named[-1].upper()}" if named else str(place_among_twins): numbers[0]}
    described = [_plain(raster.descriptions[number - 1] or "") for number in numbers]
    is_described = all(described) and len(set(described)) == len(numbers)
    return dict(zip(described if is_described else map(str, numbers), numbers, strict=True))


def are_a_satellite_s(numbers: BandNumbers) -> bool:
    """Whether they all have names such as B4."""
    return all(BAND_IN_NAME.fullmatch(name) for name in numbers)


def usual_colours(names: list[str], is_photograph: bool) -> list[str]:
    """Red, green and blue. Unnamed bands are taken for a photograph's, or else to be in a satellite's order."""
    for colours in (["B4", "B3", "B2"], ["red", "green", "blue"]):
        if set(colours) <= set(names):
            return colours
    if len(names) <= 3 or is_photograph:
        return (names * 3)[:3]
    # With 11 or more, Sentinel-2's and Landsat's first band is the coastal one.
    return names[3:0:-1] if len(names) >= 11 else names[2::-1]


def band_meant(asked: str, files: list[BandNumbers]) -> str:
    """The name of a band in `--bands`. A number is its place in a file of several, and otherwise 4 is B4."""
    names = list(dict.fromkeys(name for numbers in files for name in numbers))
    if _plain(asked) in names:
        return _plain(asked)
    by_place = {str(number): name for numbers in files if len(numbers) > 1 for name, number in numbers.items()}
    if asked in by_place:
        return by_place[asked]
    if _plain(f"B{asked}") in names:
        return _plain(f"B{asked}")
    raise MetrazError(f"the imagery has no band {asked}. It has: {', '.join(names)}")
