"""The SQL files, packaged so that the loader finds them wherever it is installed."""
