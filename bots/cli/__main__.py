"""Runs the `footnote` command as `python -m bots.cli`."""

from bots.cli.main import main

main()
