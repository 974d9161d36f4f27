"""The package as a user gets it: in a new environment outside the checkout, with only its run-time requirements."""

import csv
import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).resolve().parents[1]
SPEC = """
experiment = "mvfd"
[grid]
dataset = ["yeast"]
epochs = [2]
seed = [0, 1]
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    "A folder with an empty environment, and a user's kernel named python3 that leaves a mark and fails."
    home = tmp_path_factory.mktemp("home")
    venv.create(home / "env", with_pip=True, symlinks=True)
    decoy = home / "jupyter/kernels/python3/kernel.json"
    decoy.parent.mkdir(parents=True)
    command = [sys.executable, "-c", f"open({str(home / 'decoy-ran')!r}, 'w'); raise SystemExit(1)"]
    decoy.write_text(json.dumps({"argv": command, "display_name": "Decoy", "language": "python"}))
    return home


@pytest.fixture(scope="module")
def run(home):
    "Runs a program of the new environment, which is not on PATH, and returns what it prints."
    variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MVFD_CL2P_DATA")}
    variables |= dict.fromkeys(["JUPYTER_PATH", "JUPYTER_DATA_DIR"], str(home / "jupyter"))

    def run(program, *arguments, folder=home):
        command = [home / "env/bin" / program, *arguments]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module", params=["wheel", "git"])
def package(request, home, run):
    "The installed package's folder. The two sources take turns, so the requirements are installed once."
    source = f"git+{ROOT.as_uri()}"
    if request.param == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", home / "dist", ROOT], check=True)
        [source] = (home / "dist").glob("*.whl")
    run("pip", "install", "--no-compile", "--constraint", ROOT / "constraints.txt", source)
    folder = Path(run("python", "-c", "import mvfd_cl2p; print(mvfd_cl2p.__path__[0])").strip())
    assert folder.is_relative_to(home)
    yield folder
    run("pip", "uninstall", "--yes", "mvfd_cl2p")


def test_data_files_ship(package):
    for name in ["py.typed", "experiments/mvfd.ipynb", "experiments/cl2p.ipynb", "data/embedded/CREDITS.md"]:
        assert (package / name).is_file(), name
    assert list(package.parent.glob("mvfd_cl2p-*.dist-info/licenses/LICENSE"))


def test_public_names_need_no_development_tool(package, run):
    run("python", "-c", "from mvfd_cl2p import *")
    installed = {entry["name"] for entry in json.loads(run("pip", "list", "--format=json"))}
    assert not installed & {"nbdev", "jupyterlab", "pytest", "distributed"}


def test_demo_runs_in_its_own_environment(package, run, home, tmp_path):
    printed = run("mvfd-cl2p", "demo", folder=tmp_path)
    notebooks = list(tmp_path.glob("*/*.ipynb"))
    assert "AP" in printed and "NMI" in printed
    assert {path.name.split("-")[0] for path in notebooks} == {"mvfd", "cl2p"}
    assert all(path.name in printed and "image/png" in path.read_text(encoding="utf-8") for path in notebooks)
    assert not (home / "decoy-ran").exists()


def test_sweep_runs_in_its_own_environment(package, run, home, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    run("mvfd-cl2p", "sweep", "spec.toml", "--out", "runs", "--jobs", "2", folder=tmp_path)
    rows = list(csv.DictReader((tmp_path / "runs/results.csv").read_text(encoding="utf-8").splitlines()))
    assert sorted(row["seed"] for row in rows) == ["0", "1"]
    assert all(0.5 < float(row["AP"]) < 1 for row in rows)
    assert not (home / "decoy-ran").exists()
