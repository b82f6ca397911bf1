from splitlab.cli import main

main(prog_name="splitlab")
