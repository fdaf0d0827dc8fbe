"""Finds the faces of CityGML buildings: those of each building and each of its parts, at its best level of detail."""

from typing import NamedTuple

import numpy as np

from metraz.readers import gml, solids
from metraz.readers.elements import Elements
from metraz.readers.groups import NONE, Flags, Indices, has_any, least
from metraz.readers.solids import Faces
from metraz.readers.xml_stream import HREF

BOUNDARIES = ("boundedBy", "boundary")
PARTS = ("consistsOfBuildingPart", "buildingPart")
LODS = {f"lod{lod}{form}": lod for lod in range(5) for form in ("Solid", "MultiSurface", "FootPrint", "RoofEdge")}
LINKS = ("surfaceMember", "baseSurface")


class _Parts(NamedTuple):
    """The buildings' parts, and then the buildings themselves."""

    row: Indices
    building: Indices
    has_parts: Flags


class _Geometries(NamedTuple):
    """Elements such as lod2Solid, in a part or in one of its boundary surfaces."""

    row: Indices
    part: Indices
    lod: Indices
    kind: np.ndarray


def _parts(elements: Elements, buildings: Indices) -> _Parts:
    holders = elements.named(*PARTS)
    inner, owners = elements.within(buildings, holders[~elements.is_empty(holders)] + 1)
    rows = np.r_[inner, buildings]
    has_parts = has_any(elements.within(rows, inner)[1], len(rows))
    return _Parts(rows, np.r_[owners, np.arange(len(buildings))], has_parts)


def _geometries(elements: Elements, parts: _Parts) -> _Geometries:
    rows, parent, part_at = elements.named(*LODS), elements.parent, elements.places_among(parts.row)
    lods, surfaces = elements.by_name(rows, LODS, 0), parent[rows]
    is_labelled = elements.is_named(parent[surfaces], *BOUNDARIES) & (lods > 0)
    owners = np.where(is_labelled, part_at[parent[parent[surfaces]]], part_at[surfaces])
    labels = elements.by_name(surfaces, solids.SURFACE_KINDS, solids.OTHER_SURFACE)
    kinds = np.where(is_labelled, labels, solids.UNLABELLED)
    has_footprint = np.isin(owners, owners[elements.is_named(rows, "lod0FootPrint")])
    is_used = (owners != NONE) & ~(elements.is_named(rows, "lod0RoofEdge") & has_footprint)
    return _Geometries(rows[is_used], owners[is_used], lods[is_used], kinds[is_used])


def _links_to_follow(elements: Elements, geometries: _Geometries, has_polygons: Flags) -> tuple[Indices, Indices]:
    """A solid most often only links to the boundary surfaces, which are read anyway."""
    is_labelled, part_and_lod = geometries.kind != solids.UNLABELLED, geometries.part * len(LODS) + geometries.lod
    only_repeats = ~is_labelled & ~has_polygons & np.isin(part_and_lod, part_and_lod[is_labelled])
    members = elements.named(*LINKS)
    links, owners = elements.within(geometries.row, members[elements.is_empty(members)])
    return links[~only_repeats[owners]], owners[~only_repeats[owners]]


def _linked_polygons(elements: Elements, building: int, links: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """From one building's links, each with its geometry, the polygons that they lead to, each with that geometry."""
    rows = elements.subtree(building)
    by_id = dict(zip(elements.gml_ids(rows).to_pylist(), rows.tolist(), strict=True))
    found, followed = [], set()
    for link, geometry in links:
        # A link out of the building is to a wall shared with a neighbour.
        target = by_id.get(elements.at[link].get(HREF, "").lstrip("#"))
        if target is None or (target, geometry) in followed:
            continue
        followed.add((target, geometry))
        inside = elements.subtree(target)
        found += [(row, geometry) for row in inside[elements.is_named(inside, *gml.POLYGON_NAMES)]]
        links += [(row, geometry) for row in inside[elements.is_named(inside, *LINKS) & elements.is_empty(inside)]]
    return found


def find_faces(elements: Elements, buildings: Indices) -> Faces:
    """Each face's `polygon` is its row in `elements`."""
    parts = _parts(elements, buildings)
    geometries = _geometries(elements, parts)
    polygons, owners = elements.within(geometries.row, elements.named(*gml.POLYGON_NAMES))

    links_by_building: dict[int, list[tuple[int, int]]] = {}
    links, link_owners = _links_to_follow(elements, geometries, has_any(owners, len(geometries.row)))
    for link, geometry in zip(links, link_owners, strict=True):
        links_by_building.setdefault(buildings[parts.building[geometries.part[geometry]]], []).append((link, geometry))
    linked = [pair for each in links_by_building.items() for pair in _linked_polygons(elements, *each)]
    is_linked = np.arange(len(polygons) + len(linked)) >= len(polygons)
    polygons, owners = np.c_[np.array([polygons, owners]), np.array(linked, np.intp).reshape(-1, 2).T]

    part, kind = geometries.part[owners], geometries.kind[owners]
    faces = Faces(polygons, parts.building[part], part, geometries.lod[owners], kind, parts.has_parts[part])
    # Boundary surfaces say what each face is, so they come first.
    faces = faces.take(np.lexsort((is_linked, kind == solids.UNLABELLED, part, faces.building)))
    ranks = np.argsort(solids.LOD_PREFERENCE)[faces.lod]
    faces = faces.take(ranks == least(ranks, faces.part, len(parts.row))[faces.part])
    return faces.take(np.sort(np.unique(faces.polygon, return_index=True)[1]))
