#!/usr/bin/env python3
"""DataX's launcher, served by Rowferry. Valid in Python 2.7 and 3.

It replaces itself with the binary, so a scheduler's signals and the exit status pass straight through.
"""

import os
import sys


def find_binary():
    # type: () -> str
    """Beside this script, in the build folder, or in the bin folder of its installation; otherwise on PATH."""
    here = os.path.dirname(os.path.realpath(__file__))
    for folder in (".", "../..", "../../../bin"):
        path = os.path.normpath(os.path.join(here, folder, "rowferry"))
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return "rowferry"


def main():
    # type: () -> int
    # Links are not resolved here: a link in an old DataX folder keeps that folder's conf and log.
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    binary = find_binary()
    try:
        os.execvp(binary, [binary, "datax", "--home", home] + sys.argv[1:])
    except OSError as error:
        sys.stderr.write("datax.py: cannot start %s: %s\n" % (binary, error.strerror))
    return 1


if __name__ == "__main__":
    sys.exit(main())
