"""Sparse and memory-mapped views are read a block at a time, and give what dense ones in memory do."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from tiny import METHODS, assert_same, fitted_output, make, output, study

import mvfd_cl2p as mv
from mvfd_cl2p.features.scaling import KINDS, fit_scaler
from mvfd_cl2p.models.cl2p import partners
from mvfd_cl2p.training.batches import Batches


@given(st.sampled_from(KINDS), st.integers(0, 1000), st.booleans(), st.booleans())
def test_sparse_rows_are_scaled_and_cut_as_dense_ones(kind, seed, with_gaps, with_fewer_columns):
    random = np.random.default_rng(seed)
    dense = random.poisson(random.gamma(0.4, 1, 20), (40, 20)).astype(float)
    dense[:30, 3], dense[:, 4] = 0, 7
    dense[random.random(dense.shape) < 0.05 * with_gaps] = np.nan
    expected, found = (fit_scaler(array, np.arange(30), "view", kind) for array in (dense, sparse.csr_array(dense)))
    kept = np.arange(1, 20, 2) if with_fewer_columns else None
    basis = random.normal(size=(expected.shape[0] if kept is None else len(kept), 3)).astype("f4")
    for scaler in (expected, found):
        scaler.kept, scaler.basis = kept, basis
    rows = random.permutation(40)
    np.testing.assert_allclose(
        found.transform_rows(sparse.csr_array(dense), rows), expected.transform(dense[rows]), atol=2e-4
    )


def documents(rows, width):
    "Twenty words a row, half of them from its topic's hundred."
    random, topics = np.random.default_rng(0), np.arange(rows) % 3
    words = np.hstack(
        [random.integers(100, size=(rows, 10)) + 100 * topics[:, None], random.integers(1000, size=(rows, 10))]
    )
    cells = np.arange(rows).repeat(20), words.ravel() * (width // 1000)
    return sparse.csr_array((np.ones(20 * rows, "f4"), cells), (rows, width)), topics


@pytest.mark.parametrize("name", METHODS)
def test_a_huge_sparse_view_is_learned_and_never_made_dense(name, tmp_path):
    words, topics = documents(2400, 200_000)  # 1.9 GB if it were dense
    model = make(name, epochs=6, batch_size=128, n_components=16, n_reference_rows=200)
    tracemalloc.start()
    result = output(model.fit([words], topics), [words])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    found = result.argmax(axis=1) if name == "mvfd" else KMeans(3, n_init=3, random_state=0).fit_predict(result)
    assert normalized_mutual_info_score(topics, found) > 0.9 and peak < 500e6
    model.save(tmp_path / "model")
    np.testing.assert_allclose(output(mv.load_model(tmp_path / "model", "cpu"), [words[:5]]), result[:5], atol=1e-4)


@pytest.mark.parametrize(
    "rows, columns, expected", [(2000, 10_000, 512), (2000, 3000, 128), (9999, 2000, 128), (10_000, 2000, 1001)]
)
def test_mvfd_cuts_a_wide_view_by_its_size_and_leaves_a_narrow_one(rows, columns, expected):
    words, topics = documents(rows, columns)
    model = make("mvfd", epochs=1, batch_size=500, calibrate=False, refit=False).fit(
        [words, np.random.default_rng(0).normal(size=(rows, 3))], topics
    )
    assert model.shapes_ == [(expected,), (3,)]


@pytest.mark.parametrize("labels, code_size", [(128, 128), (129, 256)])
def test_mvfd_widens_its_code_for_many_labels(labels, code_size, tmp_path):
    random = np.random.default_rng(0)
    views = [random.normal(size=(40, 5))]
    model = mv.MVFD(epochs=1, calibrate=False, refit=False, verbose=False).fit(views, random.random((40, labels)) < 0.5)
    model.save(tmp_path / "model")
    assert mv.load_model(tmp_path / "model", "cpu").transform(views).shape == (40, code_size)


@pytest.mark.parametrize("name", METHODS)
def test_a_folder_of_npy_files_stays_on_disk_and_gives_the_same_model(name, tmp_path):
    views, labels = study()
    for file, array in {"a": views.arrays[0], "b": views.arrays[1], "c": views.arrays[2], "labels": labels}.items():
        np.save(tmp_path / file, array)
    data = mv.load(tmp_path)
    assert data.views.names == ["a", "b", "c"] and not any(array.flags.writeable for array in data.views.arrays)
    assert_same(fitted_output(name, data.views, data.labels), fitted_output(name, views, labels))


@pytest.mark.parametrize("name", METHODS)
def test_views_that_are_too_large_to_keep_scaled_give_the_same_model(name, monkeypatch):
    (views, labels), settings = study(), {"n_components": 2, "precision": "bfloat16"}
    expected = fitted_output(name, views, labels, **settings)
    monkeypatch.setattr(Batches, "cache", lambda batches: batches)
    np.testing.assert_allclose(fitted_output(name, views, labels, **settings), expected, atol=0.02)


@pytest.mark.parametrize("stray", ["labels.txt", "labels.csv", "more.npz"])
def test_other_data_beside_npy_files_is_not_passed_over(stray, tmp_path):
    np.save(tmp_path / "a", np.random.default_rng(0).normal(size=(20, 3)))
    (tmp_path / "README.txt").write_text("Notes are passed over.")
    assert len(mv.load(tmp_path)) == 20
    (tmp_path / stray).write_text("1\n2\n")
    with pytest.raises(ValueError, match=f"{stray} would not be read"):
        mv.load(tmp_path)


def test_images_are_linked_within_parts_of_a_large_set(monkeypatch):
    monkeypatch.setattr(partners, "MOST_LINKED_ROWS", 40)
    random, classes = np.random.default_rng(0), np.arange(120) % 2
    images = list(random.normal(size=(2, 2, 8, 8))[:, classes] + 0.2 * random.normal(size=(2, 120, 8, 8)))
    codes = make("cl2p", epochs=4).fit_transform(images)
    assert normalized_mutual_info_score(classes, KMeans(2, n_init=3, random_state=0).fit_predict(codes)) > 0.9
