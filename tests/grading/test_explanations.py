import pytest
import timm
import torch
from torch.nn import functional as F

from synovia.grading.explanations import explain
from synovia.grading.model import Grader, build_backbone, freeze_stages

SIDE = 128


def views(count, corners=None):
    """Noise. Views of grade 3 have a bright square at their corner, and those of grade 0 none."""
    grey, grades = (
        torch.randint(40, 70, (count, 3, SIDE, SIDE), dtype=torch.uint8),
        torch.arange(count) % 2 * 3,
    )
    corners = corners or torch.randint(SIDE - 24, (count, 2)).tolist()
    for picture, grade, (top, left) in zip(grey, grades, corners, strict=True):
        if grade:
            picture[0, top : top + 24, left : left + 24] = 255
    return [grey, grey, torch.zeros(count, dtype=torch.bool)], grades


@pytest.fixture(scope="module", params=["swin_t", "test_resnet"])
def graders(request):
    """A grader with random weights, and one that has learnt to find the square."""
    torch.manual_seed(0)
    # A toy transformer would hardly use its attention, so this is the real one, fine-tuned as a study does.
    weights, rate, steps = ("pretrained", 1e-4, 14) if request.param == "swin_t" else ("random", 5e-4, 70)
    grader, untrained = (
        Grader(build_backbone(request.param, kind), fused=False) for kind in (weights, "random")
    )
    freeze_stages(grader.backbone, 2 if weights == "pretrained" else 0)
    optimiser = torch.optim.Adam(grader.parameters(), rate)
    for _ in range(steps):
        inputs, grades = views(4)
        optimiser.zero_grad()
        F.cross_entropy(grader(*inputs), grades).backward()
        optimiser.step()
    inputs, grades = views(8)
    assert grader.eval()(*inputs).argmax(dim=1).equal(grades)
    return untrained.eval(), grader.eval()


@pytest.mark.parametrize(("top", "left"), [(8, 96), (90, 20)])
def test_a_map_lands_on_a_planted_cue_and_changes_with_random_weights(graders, top, left):
    torch.manual_seed(1)
    inputs, grades = views(2, [(top, left)] * 2)
    random, learnt = (explain(grader, inputs, grades)[1, 0] for grader in graders)
    quarters = F.avg_pool2d(learnt[None], SIDE // 2)[0]
    assert quarters[top // 64, left // 64] == quarters.max()
    assert learnt[top : top + 24, left : left + 24].sum() > 3 * (24 / SIDE) ** 2
    assert (learnt - random).abs().sum() / 2 > 0.2  # the share of the map that has moved


def test_swins_map_is_attention_times_its_gradient():
    torch.manual_seed(0)
    options = {"img_size": 32, "embed_dim": 8, "depths": (0, 1), "num_heads": (1, 2), "window_size": 4}
    grader = Grader(
        timm.create_model("swin_tiny_patch4_window7_224", num_classes=0, **options), fused=False
    ).eval()
    inputs = [torch.randint(256, (1, 3, 32, 32), dtype=torch.uint8)] * 2 + [torch.tensor([False])]
    found = explain(grader, inputs, torch.tensor([2]))[0, 0]

    attention, matrices = grader.backbone.layers[1].blocks[0].attn, []
    attention.fused_attn = False
    attention.attn_drop.register_forward_hook(lambda _, __, matrix: matrices.append(matrix))
    logits = grader(*inputs)[0]
    (gradient,) = torch.autograd.grad(logits[2] - logits.mean(), matrices)
    received = (matrices[0] * gradient).sum(dim=2).relu().sum(dim=1).view(1, 1, 4, 4)
    expected = F.interpolate(received, 32, mode="bilinear")[0, 0]
    torch.testing.assert_close(found, expected / expected.sum(), atol=1e-6, rtol=1e-3)


# The last three keep their class token in another way than a plain vision transformer, or have none.
@pytest.mark.parametrize(
    "name",
    ["swin_t", "efficientnet_b0", "test_vit", "xcit_nano_12_p16_224", "coat_lite_tiny", "gmlp_ti16_224"],
)
def test_only_a_doppler_picture_that_is_there_gets_a_map(name):
    torch.manual_seed(0)
    grader = Grader(build_backbone(name, "random", 96), fused=True).eval().requires_grad_(False)
    grey, doppler = torch.randint(256, (2, 2, 3, 96, 96), dtype=torch.uint8)
    maps = sum(
        explain(grader, [grey, doppler, torch.tensor([False, True])], torch.tensor([g, g])) for g in range(2)
    )
    assert maps.shape == (2, 2, 96, 96)
    assert (maps.sum(dim=(2, 3)) > 0).tolist() == [[True, False], [True, True]]
