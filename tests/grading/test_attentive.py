import pytest
import torch

from synovia.grading.attentive import AttentiveGrader, shared_part
from synovia.grading.explanations import explain
from synovia.grading.model import build_backbone, build_grader
from synovia.grading.task import grading_task
from synovia.grading.views import Views
from synovia.preparing import prepare_run
from synovia.training import load_weights, train_fold

SIZE = 96


def make_grader(seed=0, name="test_vit"):
    """A small grader whose head has opinions; a new one gives every picture the score 0."""
    torch.manual_seed(seed)
    grader = AttentiveGrader(build_backbone(name, "random", SIZE), SIZE, fused=True).eval()
    for reader in grader.grey, grader.doppler:
        torch.nn.init.normal_(reader.worth)
    return grader


def make_inputs():
    grey, doppler = torch.randint(256, (2, 3, 3, SIZE, SIZE), dtype=torch.uint8)
    return [grey, doppler, torch.tensor([False, True, True])]


@pytest.mark.parametrize("name", ["test_vit", "test_resnet"])
def test_a_mirrored_view_gets_the_same_grade_and_a_missing_doppler_picture_has_no_say(name):
    grader = make_grader(name=name)
    grey, doppler, has_doppler = make_inputs()
    logits = grader(grey, doppler, has_doppler)
    torch.testing.assert_close(grader(grey.flip(3), doppler.flip(3), has_doppler), logits, atol=1e-3, rtol=0)
    changed = (grader(grey, torch.zeros_like(doppler), has_doppler) - logits).abs().amax(dim=1) > 1e-4
    assert changed.tolist() == has_doppler.tolist()


def test_folds_share_their_cells_only_if_their_backbones_are_the_same():
    first, twin, other = make_grader(), make_grader(), make_grader(seed=1)
    inputs = make_inputs()
    shared = shared_part([first, twin])(inputs)
    assert shared[0].shape[:4] == (3, 2, 3, 3)
    torch.testing.assert_close(twin(*shared), twin(*inputs), atol=1e-3, rtol=0)
    torch.testing.assert_close(other(*shared_part([first, other])(inputs)), other(*inputs))


@pytest.mark.parametrize(("aspect", "grid"), [(0.5, (2, 4)), (4, (4, 1))])
def test_cells_follow_the_true_shape_and_maps_stay_square(aspect, grid):
    grader = AttentiveGrader(build_backbone("test_resnet", "random"), 112, aspect, fused=True).eval()
    pictures = torch.randint(256, (1, 3, 112, 112), dtype=torch.uint8)
    assert grader.cells(pictures).shape[2:4] == grid
    assert explain(grader, [pictures, pictures, torch.tensor([True])], torch.tensor([2])).shape[2:] == (
        112,
        112,
    )


def test_the_head_learns_to_find_a_small_sign_and_the_map_shows_it():
    grader = make_grader()
    grades = torch.arange(64) % 2 * 3
    cells = torch.randn(64, 1, 3, 3, len(grader.cell_mean))
    cells[grades == 3, :, 0, 2, :16] += 4
    inputs = [cells, cells, torch.zeros(64, dtype=torch.bool)]
    optimiser = torch.optim.Adam(grader.train().parameters(), 0.01)
    for _ in range(40):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(grader(*inputs), grades).backward()
        optimiser.step()
    assert all(weight.grad is None for weight in grader.backbone.parameters())
    assert torch.equal(grader.eval()(*inputs).argmax(dim=1), grades)
    maps = explain(grader, inputs, grades)[grades == 3]
    torch.testing.assert_close(maps.sum(dim=(1, 2, 3)), torch.ones(32))
    assert maps[:, 0, : SIZE // 2, SIZE // 2 :].sum(dim=(1, 2)).mean() > 0.5  # twice its area


def test_training_on_cached_cells_agrees_with_grading_the_pictures(own_study, tmp_path):
    changes = ["head=attentive", "backbones=test_vit", "learning_rate=0.01", "auto=epochs", "batch_size=4"]
    changes += ["lesion_crop=true", "metadata=joint", "compare_inputs=true"]
    study = own_study(*[f"grading.{change}" for change in changes]).model_copy(update={"segmentation": None})
    run = prepare_run(study, tmp_path / "run")
    assert run.study.grading.epochs == run.record["grading"]["chosen"]["epochs"] > 15
    run.study = run.study.model_copy(update={"grading": run.study.grading.model_copy(update={"epochs": 1})})

    for model in run.study.all_models("grading"):
        _, rows = train_fold(run, "grading", model, 1, grading_task)
        grader = build_grader(run, model, "random")
        load_weights(grader, run.fold("grading", model, 1), torch.device("cpu"))
        *inputs, _ = torch.utils.data.default_collate(
            list(Views(run, model, run.cases_for("grading", model).query("fold == 1")))
        )
        saved = torch.tensor(rows.query("checkpoint == 'last'").filter(regex=r"^p\d").to_numpy()).float()
        assert saved.std(dim=0).max() > 1e-3
        torch.testing.assert_close(grader(*inputs).softmax(dim=1), saved, atol=2e-3, rtol=0)
