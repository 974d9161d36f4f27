"""Check a rendered site: its own links and anchors exist, it loads nothing remote, and the sidebar lists every page."""

import re
import sys
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    "The anchors of an HTML file, and the addresses that it links to, loads and lists in its sidebar."

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors, self.links, self.loads, self.sidebar = set[str](), set[str](), set[str](), set[str]()
        self.html = path.read_text(encoding="utf-8")
        self.feed(self.html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value for name, value in attrs if value}
        if "id" in values:
            self.anchors.add(values["id"])
        if address := values.get("href", values.get("src")):
            (self.links if tag == "a" else self.loads).add(address)
            if "sidebar-link" in values.get("class", ""):
                self.sidebar.add(address)


def faults(site: Path) -> Iterator[str]:
    site = site.resolve()
    pages = {path: Page(path) for path in sorted(site.rglob("*.html"))}
    listed = {(site / address).resolve() for address in pages[site / "index.html"].sidebar}
    # Quarto prints a sidebar entry that it cannot find as its path.
    for entry in re.findall(r'menu-text">([^<]+\.ipynb)<', pages[site / "index.html"].html):
        yield f"The sidebar lists {entry}, which does not exist."
    for path, page in pages.items():
        name = path.relative_to(site)
        if path not in listed:
            yield f"{name} is not in the sidebar."
        if "<p>:::" in page.html:
            yield f"{name} has a cell with a directive that Quarto cannot read."
        for address in sorted(page.links | page.loads):
            url = urlsplit(address)
            if url.scheme or url.netloc:
                if url.netloc and address in page.loads:
                    yield f"{name} needs the network for {address}"
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            target = target / "index.html" if target.is_dir() else target
            if not target.exists() or not target.is_relative_to(site):
                yield f"{name} has a broken link to {address}"
            elif url.fragment and target in pages and unquote(url.fragment) not in pages[target].anchors:
                yield f"{name} links to a missing anchor, {address}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
