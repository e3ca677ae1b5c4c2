"""The `taper` command."""

import os
import sys

from ._commands import TOOL


def main() -> None:
    os.execv(TOOL, ["taper", *sys.argv[1:]])


if __name__ == "__main__":
    main()
