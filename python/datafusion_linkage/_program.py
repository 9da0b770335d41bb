"""The `linkage` command that the package installs."""

import signal
import sys

from ._native import run_program


def main() -> int:
    # Python's handler would only note Ctrl-C until the program returns, and then raise an error of its own.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_program(sys.argv)
