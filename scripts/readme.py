"""README.md and its pictures, from the cells and saved outputs of nbs/index.ipynb."""

import base64
import re
import textwrap
from pathlib import Path

import nbformat

PICTURES = Path("nbs/images/readme")
_HEADER = "<!-- Written by `make export` from nbs/index.ipynb. Edit that notebook. -->"
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)")
_DIRECTIVE = re.compile(r"^#\| *(.*?) *(?:\n|\Z)", re.MULTILINE)


def _from_root(markdown: str) -> str:
    "Links start from nbs/ in the notebook, and from the root in the README."
    return _RELATIVE_LINK.sub("nbs/", markdown).replace("](nbs/../", "](")


def _output(output: nbformat.NotebookNode, alt: str, pictures: dict[Path, bytes]) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        path = PICTURES / f"{len(pictures) + 1}.png"
        pictures[path] = base64.b64decode(data["image/png"])
        return f"![{alt}]({path.as_posix()})"
    if "text/markdown" in data:
        return _from_root(data["text/markdown"])
    return textwrap.indent(output.get("text", data.get("text/plain", "")), "    ")


def readme_files(notebook: Path) -> dict[Path, bytes]:
    "The files by their paths from the root. Cells obey `hide`, `include`, `echo`, `output` and `fig-alt`."
    parts, pictures = [_HEADER], dict[Path, bytes]()
    for cell in nbformat.read(notebook, as_version=4).cells:
        if cell.cell_type == "markdown":
            parts.append(_from_root(cell.source))
        elif cell.cell_type == "code":
            pairs = (line.partition(":") for line in _DIRECTIVE.findall(cell.source))
            options = {name: value.strip(' "') for name, _, value in pairs}
            if "hide" in options or options.get("include") == "false":
                continue
            if options.get("echo") != "false":
                parts.append(f"```python\n{_DIRECTIVE.sub('', cell.source)}\n```")
            if options.get("output") != "false":
                parts += [_output(output, options.get("fig-alt", ""), pictures) for output in cell.outputs]
    return {Path("README.md"): ("\n\n".join(part.rstrip() for part in parts) + "\n").encode()} | pictures
