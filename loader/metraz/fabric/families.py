"""The families of urban fabric, which clustered types are named and coloured after."""

FAMILY_COLOURS = {
    "houses": "#2e9447",
    "garages and sheds": "#a58a3c",
    "mixed low-rise": "#7d858d",
    "tenements": "#c8281e",
    "blocks": "#1f63c4",
    "large buildings": "#f08c00",
    "industry": "#7b3fa0",
}
