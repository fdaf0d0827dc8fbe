from metraz.cli import main

main(prog_name="metraz")
