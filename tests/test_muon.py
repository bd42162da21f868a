import pytest
import torch

from synovia.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    found = left.T @ orthogonalised(left * torch.logspace(0, 1.5, 12) @ right) @ right.T
    torch.testing.assert_close(found, found.diag().diag(), atol=1e-4, rtol=0)
    assert 0.65 < found.diag().min() <= found.diag().max() < 1.25


@pytest.mark.parametrize("shape", [(30,), (16, 4, 3, 3, 3)])
def test_biases_move_as_under_torchs_adamw_and_layers_as_under_its_muon(shape):
    torch.manual_seed(0)
    is_layer = len(shape) > 1
    ours = torch.zeros(shape)
    theirs = ours.flatten(1).clone() if is_layer else ours.clone()
    options = {"lr": 0.01, "weight_decay": 0.5}
    optimisers = [
        Muon([ours], **options),
        torch.optim.Muon([theirs], momentum=0.9, adjust_lr_fn="match_rms_adamw", **options)
        if is_layer
        else torch.optim.AdamW([theirs], **options),
    ]
    for _ in range(5):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.view_as(theirs).clone()
        for optimiser in optimisers:
            optimiser.step()
    error = (ours.view_as(theirs) - theirs).norm() / theirs.norm()
    assert error < (0.05 if is_layer else 1e-5)  # torch's Muon rounds to bfloat16
