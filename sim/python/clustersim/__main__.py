"""The `clustersim` command."""

import os
import sys
from typing import NoReturn

from ._call import PROGRAM


def main() -> NoReturn:
    os.execv(PROGRAM, ["clustersim", *sys.argv[1:]])


if __name__ == "__main__":
    main()
