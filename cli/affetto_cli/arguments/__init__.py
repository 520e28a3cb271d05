"""The command line's grammar."""

import argparse
from collections.abc import Callable
from importlib.metadata import version
from typing import NoReturn

from affetto_cli.arguments import calling, measuring, serving, training


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"affetto: error: {message}\n")


def parser() -> argparse.ArgumentParser:
    root = _Parser(prog="affetto", description="Expressive speech on Triton Inference Server.")
    root.add_argument("--version", action="version", version=f"affetto {version('affetto')}")
    commands = root.add_subparsers(dest="command", required=True)

    def command(run: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(action=run, voice_folder=None)
        return sub

    for group in (calling, serving, training, measuring):
        group.add_commands(command)
    return root
