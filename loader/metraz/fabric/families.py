"""The families of urban fabric, which clustered types are named and coloured after, and other types' colours."""

FAMILY_COLOURS = {
    "houses": "#2e9447",
    "garages and sheds": "#a58a3c",
    "mixed low-rise": "#7d858d",
    "tenements": "#c8281e",
    "blocks": "#1f63c4",
    "large buildings": "#f08c00",
    "industry": "#7b3fa0",
}


def class_colour(number: int, count: int) -> str:
    from matplotlib import colormaps, colors

    if count > 20:
        return colors.to_hex(colormaps["turbo"](number / count))
    return colors.to_hex(colormaps["tab10" if count <= 10 else "tab20"](number))
