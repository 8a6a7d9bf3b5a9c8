from nightcc_cli.commands.main import main

main(prog_name="nightcc")
