from nightcc_cli.cli import main

main(prog_name="nightcc")
