"""What must hold of the multi-label scores for any labels, scores and ties."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mvfd_cl2p.evaluation.multilabel import multilabel_scores, row_average_precision

quick = settings(max_examples=40)


@st.composite
def problems(draw):
    shape = draw(st.tuples(st.integers(1, 6), st.integers(2, 5)))
    labels = draw(arrays(float, shape, elements=st.sampled_from([0, 1, np.nan]), fill=st.nothing()))
    labels[0, 0] = 1
    return labels, draw(arrays(float, shape, elements=st.sampled_from([0, 0.25, 0.5, 1]), fill=st.nothing()))


@quick
@given(problems(), st.integers(0, 99))
def test_the_order_of_rows_and_labels_does_not_matter(problem, seed):
    random = np.random.default_rng(seed)
    shuffle = np.ix_(*map(random.permutation, problem[0].shape))
    shuffled = multilabel_scores(*(matrix[shuffle] for matrix in problem))
    assert shuffled == pytest.approx(multilabel_scores(*problem), nan_ok=True)


@quick
@given(problems(), st.integers(0, 99))
def test_a_tie_never_scores_above_any_way_of_breaking_it(problem, seed):
    labels, scores = problem
    tied = multilabel_scores(labels, scores)
    broken = multilabel_scores(labels, scores + np.random.default_rng(seed).random(scores.shape) / 100)
    for name in ("AP", "1-RL", "1-OE", "1-Cov"):
        assert tied[name] <= broken[name] + 1e-12


@quick
@given(problems())
def test_a_row_of_unknown_labels_changes_nothing(problem):
    labels, scores = problem
    padded = multilabel_scores(np.vstack([labels, np.nan * labels[:1]]), np.vstack([scores, scores[:1]]))
    assert padded == pytest.approx(multilabel_scores(labels, scores), nan_ok=True)


@quick
@given(problems())
def test_row_precision_averages_to_ap(problem):
    labels, scores = problem
    scored = ~np.isnan(labels).all(axis=1)
    assert row_average_precision(labels, scores)[scored].mean() == pytest.approx(multilabel_scores(*problem)["AP"])
