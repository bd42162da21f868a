import pytest
import timm
import torch
from safetensors.torch import save_file

from synovia import InputError
from synovia.grading.losses import grading_loss
from synovia.grading.model import BACKBONES, Grader, build_backbone, freeze_stages


def pictures(count):
    return torch.randint(256, (count, 3, 64, 64), dtype=torch.uint8)


@pytest.mark.parametrize("name", BACKBONES)
def test_every_parameter_gets_a_gradient_and_freezing_goes_stage_by_stage(name):
    torch.manual_seed(0)
    grader = Grader(build_backbone(name, "random"), fused=True)
    logits = grader(pictures(2), pictures(2), torch.tensor([True, False]))
    grading_loss(logits, torch.tensor([0, 3]), weights=torch.ones(4), ordinal_weight=0.5).backward()
    assert [key for key, weight in grader.named_parameters() if weight.grad is None] == []

    trainable = []
    for stages in range(5):
        freeze_stages(grader.backbone, stages)
        trainable.append(sum(weight.requires_grad for weight in grader.parameters()))
    assert trainable == sorted(set(trainable), reverse=True)
    assert grader.head.weight.requires_grad


def test_a_backbone_whose_stages_timm_misnames_is_refused_in_words():
    backbone = build_backbone("test_convnext", "random")
    backbone.feature_info = [{"reduction": 4, "module": "elsewhere"}]
    with pytest.raises(InputError, match="frozen_stages to 0"):
        freeze_stages(backbone, 2)


def test_each_view_is_graded_on_its_own_pictures():
    torch.manual_seed(0)
    grader = Grader(build_backbone("swin_t", "random"), fused=True).eval()
    grey, doppler, has_doppler = pictures(3), pictures(3), torch.tensor([False, True, True])
    together = grader(grey, doppler, has_doppler)
    alone = torch.cat([grader(grey[[n]], doppler[[n]], has_doppler[[n]]) for n in range(3)])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)
    changed = (grader(grey, pictures(3), has_doppler) - together).abs().amax(dim=1) > 1e-4
    assert changed.tolist() == has_doppler.tolist()


def test_with_its_flags_on_the_host_a_step_reads_nothing_back_from_the_device():
    with torch.device("meta"):  # which holds no values, so reading one raises
        grader, grey = Grader(build_backbone("test_resnet", "random"), fused=True), pictures(3)
    grader(grey, grey, torch.tensor([False, True, True])).sum().backward()
    assert grader.stand_in.grad.shape == grader.stand_in.shape


def test_a_failed_download_says_how_to_supply_the_weights(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    with pytest.raises(InputError, match=r"(?s)could not be downloaded \(no route\).*grading.weights=FOLDER"):
        build_backbone("swin_t", "pretrained")


def test_supplied_weights_are_loaded_and_missing_ones_refused(tmp_path):
    with pytest.raises(InputError, match=r"swin_t\.safetensors"):
        build_backbone("swin_t", tmp_path)
    published = timm.create_model("swin_tiny_patch4_window7_224", pretrained=False).eval()
    save_file(published.state_dict(), tmp_path / "swin_t.safetensors")
    published.reset_classifier(0)
    picture = torch.randn(1, 3, 224, 224)
    torch.testing.assert_close(build_backbone("swin_t", tmp_path).eval()(picture), published(picture))


def test_mixed_precision_gives_nearly_the_same_logits():
    torch.manual_seed(0)
    grader = Grader(build_backbone("swin_t", "random"), fused=True).eval()
    inputs = pictures(2), pictures(2), torch.tensor([True, False])
    with torch.no_grad():
        with torch.autocast("cpu", torch.bfloat16):
            mixed = grader(*inputs)
        torch.testing.assert_close(mixed.float(), grader(*inputs), atol=0.05, rtol=0)
