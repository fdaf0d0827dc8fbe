"""Where data comes from: paths, addresses and counties, and their reloading."""
