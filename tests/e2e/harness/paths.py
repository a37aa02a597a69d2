"""Where things are."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("ROWFERRY") or REPOSITORY / "build-dev" / "rowferry").absolute()


def shared_data(name):
    """A path among the public test files, which are not in the repository. Skips the test without them."""
    path = REPOSITORY.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public test files are not at {path}")
    return path
