"""The `starcast` command. Each module imports what it computes with only once it runs."""

from starcast.cli.process import main, run

__all__ = ["main", "run"]
