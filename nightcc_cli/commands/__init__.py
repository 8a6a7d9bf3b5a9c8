"""One thin Click file a subcommand. Heavy imports stay inside the commands, to keep --help quick."""
