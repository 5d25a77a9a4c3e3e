"""`python -m valencelab.experiments` is the `valencelab` command."""

from .cli import main

main()
