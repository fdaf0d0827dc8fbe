"""The program users run: readers, the load pipeline, database set-up and the command line."""
