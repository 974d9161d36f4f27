"""Training in each precision on each device. The CUDA tests skip without a GPU."""

import numpy as np
import pytest
import torch
from tiny import METHODS, WITH_PAPER, make, output, study

import mvfd_cl2p as mv

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", WITH_PAPER)
def test_a_model_trained_anywhere_gives_its_answers_on_the_cpu(name, precision, device, tmp_path):
    (views, labels), images = study(rows=16), np.random.default_rng(0).integers(256, size=(16, 1, 8, 8), dtype="u1")
    views = mv.Views([*views.arrays[:2], images], views.present)
    model = make(name, device=device, precision=precision, checkpoint_dir=tmp_path).fit(views, labels)
    assert next(model.network_.parameters()).device.type == device
    model.save(tmp_path / "model")
    result = output(mv.load_model(tmp_path / "model", device="cpu"), views)
    assert np.isfinite(result).all()
    np.testing.assert_allclose(result, output(model, views), atol=0 if device == "cpu" else 1e-2)


@needs_gpu
@pytest.mark.parametrize("name", METHODS)
def test_the_gpu_is_chosen_and_its_random_state_is_untouched(name):
    before, (views, labels) = torch.cuda.get_rng_state(), study()
    model = make(name, device="auto").fit(views, labels)
    assert next(model.network_.parameters()).is_cuda
    if name == "cl2p":
        assert model.impute(views).present.all() and len(model.sample(3)) == 3 and len(model.pseudo_inputs()) == 5
    assert torch.equal(torch.cuda.get_rng_state(), before)


@pytest.mark.parametrize("name", METHODS)
def test_a_device_that_is_not_there_is_named(name):
    with pytest.raises(ValueError, match="'cuda:99' cannot be used"):
        make(name, device="cuda:99").fit(*study())
