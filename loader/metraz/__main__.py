from metraz.cli import run

run()
