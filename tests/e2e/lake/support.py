"""What the tests of whole databases in a lake share."""

from copying.support import NO_CREDENTIALS, address


def data_files(folder):
    """All files below the folder, by their path from it, less saved progress."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".state")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def folders(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_dir())


def verify(rowferry, source, target, *arguments, expect=0):
    return rowferry.command("verify", address(source), address(target), *arguments, expect=expect, env=NO_CREDENTIALS)


def errors(result):
    return {table["source"]: table["error"] for table in result.report["tables"] if "error" in table}
