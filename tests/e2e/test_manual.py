"""The manual's links lead somewhere, and its first guide works as written."""

import re
import shlex
import shutil

from harness.paths import REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_each_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"]\(([\w./-]*(?:#[\w-]+)?)\)", page.read_text())]
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {link}")
    assert len(links) > 200 and broken == []


def test_the_readmes_list_every_page():
    for readme in ("README.md", "README.zh-CN.md"):
        text = (REPOSITORY / readme).read_text()
        assert [page.name for page in PAGES if "docs" in page.parts and f"/{page.name})" not in text] == []


def test_the_first_copy(rowferry, tmp_path):
    shutil.copy(REPOSITORY / "examples/orders.csv", tmp_path)
    guide = (REPOSITORY / "docs/guides/first-copy.md").read_text()
    commands = [shlex.split(line) for line in re.findall(r"rowferry (\w+ [^|`\n]*\.db[^|`\n]*)", guide)]
    assert len(commands) == 6
    for words in commands:
        rowferry.command(*words)
