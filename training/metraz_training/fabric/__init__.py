"""Urban fabric: what kind of neighbourhood a building stands in, from footprints and streets. Built on momepy."""
