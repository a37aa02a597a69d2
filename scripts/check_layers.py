"""Checks how the C folders depend on each other. Usage: check_layers.py [ROOT]

A top folder includes only from those before it in LAYERS. At any depth, no folders include each other, directly or
through others. No family of plugins includes another, the tools name no plugin, and no struct, enum or union tag is
defined in two headers.
"""

import graphlib
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LAYERS = [
    "include/rowferry",
    "src/base",
    "src/codec",
    "src/data",
    "src/net",
    "src/job",
    "src/storage",
    "src/messaging",
    "src/format",
    "src/hive",
    "src/transform",
    "src/rules",
    "src/change",
    "src/sql",
    "src/engine",
    "src/plugins",
    "src/tools",
    "src/serve",
    "src/cli",
]
# These come earlier, but the engine must name no plugin, database or format, and the tools no plugin.
HIDDEN = {
    "src/engine": set(LAYERS[LAYERS.index("src/storage") : LAYERS.index("src/engine")]) - {"src/rules"},
    "src/tools": {"src/plugins"},
}
PLUGIN_NAME = re.compile(r'"(?:\w+|%s)(?:reader|writer)"')
MAX_FILES_IN_FOLDER = 28
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
TAG = re.compile(r"\b(?:struct|enum|union) (\w+) \{")


@dataclass(frozen=True)
class Include:
    """One #include of a file of the project. The paths are from its root."""

    source: Path
    line: int
    header: Path

    def __str__(self) -> str:
        return f"{self.source}:{self.line}"


def includes_of(root: Path, source: Path) -> Iterator[Include]:
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        places = [folder / match[1] for folder in (source.parent, Path("include"), Path("src"))] if match else []
        header = next((place for place in places if (root / place).is_file()), None)
        if header:
            yield Include(source, number, Path(os.path.normpath(header)))


def layer_of(path: Path) -> str:
    return "/".join(path.parts[:2])


def family_of(path: Path) -> str | None:
    return path.parts[2] if layer_of(path) == "src/plugins" and len(path.parts) > 3 else None


def wrong_directions(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        own, used = layer_of(include.source), layer_of(include.header)
        families = family_of(include.source), family_of(include.header)
        if own not in LAYERS:
            continue
        if used not in LAYERS[: LAYERS.index(own) + 1] or used in HIDDEN.get(own, ()):
            yield f"{include}: {own} may not include from {used}"
        elif None not in families and families[0] != families[1]:
            yield f"{include}: the plugin {families[0]} may not include the plugin {families[1]}"


def circles(includes: list[Include]) -> Iterator[str]:
    """Within each top folder. A circle through several is already a wrong direction."""
    graph: dict[Path, dict[Path, Include]] = defaultdict(dict)
    for include in includes:
        if include.source.parent != include.header.parent and layer_of(include.source) == layer_of(include.header):
            graph[include.source.parent].setdefault(include.header.parent, include)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            folders = error.args[1]
        steps = [graph[user].pop(used) for used, user in zip(folders, folders[1:], strict=False)]
        yield "folders include each other: " + ", ".join(f"{step} includes {step.header}" for step in steps)


def repeated_tags(root: Path, sources: list[Path]) -> Iterator[str]:
    homes: dict[str, Path] = {}
    for header in (source for source in sources if source.suffix == ".h"):
        for tag in TAG.findall((root / header).read_text()):
            if homes.setdefault(tag, header) != header:
                yield f"{header}: the tag {tag} is also defined in {homes[tag]}"


def named_plugins(root: Path, sources: list[Path]) -> Iterator[str]:
    for source in (source for source in sources if layer_of(source) == "src/tools"):
        for number, line in enumerate((root / source).read_text().splitlines(), 1):
            if match := PLUGIN_NAME.search(line):
                yield f"{source}:{number}: src/tools may not name the plugin {match[0]}"


def wrong_folders(sources: list[Path]) -> Iterator[str]:
    for source in sources:
        if layer_of(source) not in LAYERS:
            yield f"{source}: {layer_of(source)} is not in the list of layers"
    for folder, count in Counter(source.parent for source in sources).items():
        if count > MAX_FILES_IN_FOLDER:
            yield f"{folder} has {count} files; split it, so that it has at most {MAX_FILES_IN_FOLDER}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    sources = sorted(path.relative_to(root) for top in ("include", "src") for path in (root / top).rglob("*.[ch]"))
    includes = [include for source in sources for include in includes_of(root, source)]
    problems = [*wrong_folders(sources), *wrong_directions(includes), *circles(includes), *repeated_tags(root, sources)]
    problems += named_plugins(root, sources)
    print(*problems, f"layers: {len(sources)} files, {len(problems)} problems", sep="\n")
    return 1 if problems or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
