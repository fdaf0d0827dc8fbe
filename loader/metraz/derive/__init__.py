"""From what the sources said and the user decided, to buildings, sales, areas and price models."""
