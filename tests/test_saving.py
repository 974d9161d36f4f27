"""Saved models: the same answers anywhere, and no file lost."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sklearn.exceptions import NotFittedError
from tiny import METHODS, WITH_PAPER, assert_same, make, output, study

import mvfd_cl2p as mv
from mvfd_cl2p.models.mvfd.settings import FOR_NARROW_VIEWS
from mvfd_cl2p.training import storage

IN_A_NEW_PROCESS = """
import numpy as np
import mvfd_cl2p as mv
from tiny import WITH_PAPER, fitted_output, output, study
views, labels = study()
for name in WITH_PAPER:
    loaded = output(mv.load_model(f"{folder}/{name}", device="cpu"), views)
    np.save(f"{folder}/{name}.npy", [loaded, fitted_output(name, views, labels)])
"""


@pytest.fixture(scope="module")
def model():
    return make("mvfd").fit(*study())


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_a_new_process_gives_identical_output_from_the_file_and_from_the_seed(tmp_path):
    views, labels = study()
    models = {name: make(name).fit(views, labels) for name in WITH_PAPER}
    for name, model in models.items():
        model.save(tmp_path / name)
    code = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); folder = {str(tmp_path)!r}" + IN_A_NEW_PROCESS
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    for name, model in models.items():
        assert_same(np.load(tmp_path / f"{name}.npy"), [output(model, views)] * 2)


@pytest.mark.parametrize("kind", ["named labels", "text classes", "numbered classes"])
def test_names_settings_and_decisions_are_kept(kind, tmp_path):
    views, labels = study(unknown=0)
    tables = {name: pd.DataFrame(array).add_prefix("é") for name, array in zip("abc", views.arrays)}
    labels = {
        "named labels": pd.DataFrame(labels, columns=["=x", "y", "z"]),
        "text classes": np.where(labels[:, 0], "ill", "well"),
        "numbered classes": labels.sum(axis=1).astype(int) * 10,
    }[kind]
    model = make("mvfd", scaling={"a": "range"}).fit(tables, labels)
    model.save(tmp_path / "model")
    loaded = mv.load_model(tmp_path / "model", device="cpu")

    assert loaded.get_params() | {"verbose": False} == model.get_params()
    assert loaded.classes_.tolist() == model.classes_.tolist()
    turned = {name: table.iloc[:, ::-1] for name, table in reversed(tables.items())}
    assert loaded.predict(turned).tolist() == model.predict(tables).tolist()
    pd.testing.assert_frame_equal(loaded.history_, model.history_)


def test_cl2p_keeps_its_prior_and_decoders(tmp_path):
    views, _ = study()
    model = make("cl2p").fit(views)
    model.save(tmp_path / "model")
    loaded = mv.load_model(tmp_path / "model", device="cpu")
    for use in (lambda one: one.pseudo_inputs(), lambda one: one.sample(3), lambda one: one.impute(views)):
        assert_same(np.hstack(use(loaded).arrays), np.hstack(use(model).arrays))


def test_a_model_is_replaced_whole_or_not_at_all(path, monkeypatch):
    before, other = path.read_bytes(), make("cl2p").fit(study()[0])

    def fill_the_disk(draft, content, write=Path.write_bytes):
        write(draft, content[:100])
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", fill_the_disk)
        other.save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
    other.save(path)
    assert isinstance(mv.load_model(path), mv.CL2P)


def test_only_a_model_is_ever_replaced(model, tmp_path):
    (tmp_path / "thesis.tex").write_text("Three years of work")
    save_file({"weights": np.zeros(3)}, tmp_path / "other.safetensors")
    make("mvfd", checkpoint_dir=tmp_path).fit(*study())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(before) >= 3
    for path in [*before, tmp_path]:
        with pytest.raises(FileExistsError, match="is not a saved model"):
            model.save(path)
        with pytest.raises((ValueError, FileNotFoundError), match="model"):
            mv.load_model(path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_unfitted_model_is_not_saved(tmp_path):
    with pytest.raises(NotFittedError):
        make("mvfd").save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:200],
        lambda content: content[:-1],
        lambda content: content[:-1] + bytes([content[-1] ^ 1]),
        lambda content: content.replace(b"view0", b"view9"),
    ],
    ids=["empty", "cut in the header", "cut in the weights", "one bit of a weight", "a name"],
)
def test_a_damaged_file_is_named(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match="model is damaged"):
        mv.load_model(path)


def test_a_newer_file_asks_for_an_upgrade(model, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        model.save(path)
    with pytest.raises(ValueError, match="newer format.*Upgrade"):
        mv.load_model(path)


def test_the_file_is_plain_safetensors_and_json(path):
    with safe_open(path, "np") as file:
        assert json.loads(file.metadata()["details"])["method"] == "MVFD"
    assert any(name.startswith("network/") for name in load_file(path))


@pytest.mark.parametrize("name", METHODS)
def test_a_model_is_not_saved_with_settings_that_would_not_open(name, tmp_path):
    model = make(name).fit(*study()).set_params(width=32)
    with pytest.raises(ValueError, match="changed since the fit"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_model_keeps_its_sizes_when_the_defaults_change(tmp_path, monkeypatch):
    views, labels = study()
    model = mv.MVFD(epochs=1, refit=False, random_state=0, verbose=False).fit(views, labels)
    model.save(tmp_path / "model")
    expected = output(model, views)
    monkeypatch.setitem(FOR_NARROW_VIEWS, "width", 8)
    mv.load_model(tmp_path / "model", "cpu").save(tmp_path / "again")
    loaded = mv.load_model(tmp_path / "again", "cpu")
    assert_same(output(loaded, views), expected)
    assert loaded.fit(views, labels).resolved().width == 8
