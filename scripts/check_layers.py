"""Checks that each folder includes only from itself and the folders before it. Usage: check_layers.py [ROOT]"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "include/rowferry",
    "src/base",
    "src/data",
    "src/job",
    "src/storage",
    "src/format",
    "src/sql",
    "src/transform",
    "src/engine",
    "src/plugins",
    "src/tools",
    "src/serve",
    "src/cli",
]
# These come before the engine, but it must name no plugin, database or format.
HIDDEN_FROM_ENGINE = {"src/storage", "src/format", "src/sql", "src/transform"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(root: Path, path: Path) -> str:
    return "/".join(Path(os.path.relpath(path, root)).parts[:2])


def violations(root: Path, source: Path) -> Iterator[str]:
    name, own = source.relative_to(root), layer_of(root, source)
    if own not in LAYERS:
        yield f"{name}: {own} is not in the list of layers"
        return
    for number, line in enumerate(source.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        places = [folder / match[1] for folder in (source.parent, root / "include", root / "src")] if match else []
        used = next((layer_of(root, place) for place in places if place.is_file()), own)
        allowed = LAYERS[: LAYERS.index(own) + 1]
        if used not in allowed or (own == "src/engine" and used in HIDDEN_FROM_ENGINE):
            yield f"{name}:{number}: {own} may not include from {used}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    sources = sorted(path for folder in ("include", "src") for path in (root / folder).rglob("*.[ch]"))
    problems = [problem for source in sources for problem in violations(root, source)]
    print(*problems, f"layers: {len(sources)} files, {len(problems)} problems", sep="\n")
    return 1 if problems or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
