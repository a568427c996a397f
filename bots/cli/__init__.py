"""The `footnote` command and its subcommands."""
