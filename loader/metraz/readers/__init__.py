"""One reader for each source. A reader turns a file into records and knows nothing of the database."""
