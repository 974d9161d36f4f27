"""What is made from the notebooks: the package, its requirements, the README, the reference and the site."""

import ast
import base64
import re
import shutil
import sys
from configparser import ConfigParser
from importlib.metadata import packages_distributions
from pathlib import Path

import check_site
import export
import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from packaging.utils import canonicalize_name
from readme import readme_files
from stage_site import stage

ROOT = Path(__file__).resolve().parents[1]
SIDEBAR = '<a id="top" class="sidebar-link" href="index.html"></a><a class="sidebar-link" href="a.html"></a>'


def write_notebook(path, *cells):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=list(cells)), path)


def write_module(name, code):
    cells = new_code_cell(f"#| default_exp {name}"), new_code_cell(f"#| export\n{code}")
    write_notebook(f"nbs/{name}.ipynb", new_markdown_cell("# Title\n\n> Summary"), *cells)


@pytest.fixture
def project(tmp_path, monkeypatch):
    "A repository of two notebooks, as the working folder."
    shutil.copy(ROOT / "settings.ini", tmp_path)
    monkeypatch.chdir(tmp_path)
    write_notebook("nbs/index.ipynb", new_markdown_cell("# Hello"))
    write_module("loss", "WEIGHT = 1")


def test_check_names_each_stale_file_and_export_mends_it(project):
    write_module("old", "OLD = 1")
    assert export.main([]) is None

    write_module("loss", "WEIGHT = 2")
    Path("nbs/old.ipynb").unlink()
    Path("README.md").write_text("edited by hand")
    faults = export.main(["--check"])
    assert all(name in faults for name in ["loss.py", "old.py", "README.md"])
    assert "WEIGHT = 1" in Path("mvfd_cl2p/loss.py").read_text()

    assert export.main([]) is None
    assert "WEIGHT = 2" in Path("mvfd_cl2p/loss.py").read_text() and not Path("mvfd_cl2p/old.py").exists()
    assert export.main(["--check"]) is None


def test_export_keeps_a_handwritten_module(project):
    Path("mvfd_cl2p").mkdir()
    Path("mvfd_cl2p/mine.py").write_text("WORK = 1")
    assert "mine.py" in export.main([])
    assert Path("mvfd_cl2p/mine.py").read_text() == "WORK = 1"


def test_readme_has_what_the_page_shows(project):
    picture = new_output("display_data", {"image/png": base64.b64encode(b"picture").decode()})
    write_notebook(
        "nbs/index.ipynb",
        new_markdown_cell("[a](guides/a.ipynb) [b](../LICENSE) [c](https://example.org) [d](#d)"),
        new_code_cell("print(1)", outputs=[new_output("stream", text="1\n")]),
        new_code_cell("#| echo: false\n#| fig-alt: A plot\nplot()", outputs=[picture]),
        new_code_cell("#| include: false\nhidden()", outputs=[new_output("stream", text="hidden")]),
        new_code_cell("#| hide\nhidden()"),
    )
    files = readme_files(Path("nbs/index.ipynb"))
    assert files[Path("README.md")].decode().split("\n\n")[1:] == [
        "[a](nbs/guides/a.ipynb) [b](LICENSE) [c](https://example.org) [d](#d)",
        "```python\nprint(1)\n```",
        "    1",
        "![A plot](nbs/images/readme/1.png)\n",
    ]
    assert files[Path("nbs/images/readme/1.png")] == b"picture"


def test_requirements_are_what_the_package_imports():
    modules = {"ipykernel", "jinja2", "tabulate"}  # run as `python -m` for the experiments, and by pandas' writers
    for path in (ROOT / "mvfd_cl2p").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
            elif isinstance(node, ast.Call) and getattr(node.func, "id", None) == "import_extra":
                modules.add(node.args[0].value.split(".")[0])
    providers = packages_distributions()
    imported = {canonicalize_name(providers[name][0]) for name in modules - sys.stdlib_module_names - {"mvfd_cl2p"}}

    settings = ConfigParser()
    settings.read(ROOT / "settings.ini")
    required = " ".join(
        settings["DEFAULT"][key] for key in settings["DEFAULT"] if re.match("(?!dev).*requirements", key)
    )
    assert imported == set(re.findall(r"(\S+)>=", required))


@pytest.mark.parametrize("page", ["reference", "settings"])
def test_saved_reference_is_current(page):
    def shown(notebook):
        return [output.data["text/markdown"] for cell in notebook.cells for output in cell.get("outputs", [])]

    notebook = nbformat.read(ROOT / f"nbs/guides/{page}.ipynb", as_version=4)
    saved = shown(notebook)
    assert saved == shown(NotebookClient(notebook).execute()), f"Run nbs/guides/{page}.ipynb, and save it."


def test_staging_translates_directives_and_links(project):
    links = "[settings](../settings.ini) [loss](../nbs/loss.ipynb) [broken](../nothing)"
    write_notebook("nbs/index.ipynb", new_markdown_cell(links), new_code_cell("#| hide\ncheck()"))
    stage(Path("nbs"), Path("_proc"))
    assert [cell.source for cell in nbformat.read("_proc/loss.ipynb", 4).cells if cell.source] == [
        '---\ntitle: "Title"\nsubtitle: "Summary"\n---',
        "[Code with a blue edge is the module `mvfd_cl2p.loss`.]{.module-note}",
        "#| classes: exported\nWEIGHT = 1",
    ]
    text, hidden = nbformat.read("_proc/index.ipynb", 4).cells
    assert text.source == "settings [loss](../nbs/loss.ipynb) [broken](../nothing)"
    assert hidden.source == "#| include: false\ncheck()"


@pytest.mark.parametrize(
    ("page", "html", "fault"),
    [
        ("a.html", '<a href="index.html#top"></a><a href="https://example.org"></a>', None),
        ("a.html", '<a href="gone.html"></a>', "broken link to gone.html"),
        ("a.html", '<img src="gone.png">', "broken link to gone.png"),
        ("a.html", '<a href="index.html#gone"></a>', "missing anchor"),
        ("a.html", '<script src="https://example.org/a.js"></script>', "needs the network"),
        ("index.html", SIDEBAR + '<span class="menu-text">gone.ipynb</span>', "lists gone.ipynb"),
        ("a.html", "<p>::: {.cell}</p>", "directive"),
        ("b.html", "", "b.html is not in the sidebar"),
    ],
)
def test_site_check(tmp_path, page, html, fault):
    for name, text in {"index.html": SIDEBAR, "a.html": "", page: html}.items():
        (tmp_path / name).write_text(text)
    assert [fault in found for found in check_site.faults(tmp_path)] == ([True] if fault else [])
