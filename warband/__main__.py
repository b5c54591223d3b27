"""`python -m warband` is the `warband` command."""

from warband.cli import main

main()
