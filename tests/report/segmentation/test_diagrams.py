from itertools import combinations

import pytest
import torch

from synovia.report.quoted import read_quoted
from synovia.report.segmentation import diagrams
from synovia.segmentation.networks import PAPER_SIZE, build_network

DRAWN = list(read_quoted("segmentation_costs")["model"])  # the paper's networks


@pytest.mark.parametrize("name", DRAWN)
def test_boxes_stay_apart_and_on_the_page(name):
    boxes = [box for box in diagrams.describe(name).boxes if box.kind != diagrams.FRAME]
    assert all(diagrams.MARGIN < box.x - box.width / 2 < diagrams.WIDTH - box.width for box in boxes)
    for one, other in combinations(boxes, 2):
        beside = abs(one.x - other.x) > (one.width + other.width) / 2
        assert beside or abs(one.y - other.y) > (one.height + other.height) / 2


@pytest.mark.parametrize("name", DRAWN)
def test_every_grid_and_channel_count_drawn_is_one_that_the_network_makes(name):
    made = set()

    def note(_module, _inputs, output):
        if isinstance(output, torch.Tensor) and output.ndim == 5:
            shape = output.shape[1:]  # A feature map has its channels first, and tokens last.
            made.update([(shape[0], *shape[1:]), (shape[-1], *shape[:-1])])

    with torch.device("meta"), torch.no_grad():
        network = build_network(name).eval()
        for module in network.modules():
            module.register_forward_hook(note)
        network(torch.empty(1, 1, *PAPER_SIZE))
    diagram = diagrams.describe(name)
    drawn = {
        (int(box.detail.split()[0].replace(",", "")), *map(int, diagram.grids[box.row].split("×")))
        for box in diagram.boxes
        if box.detail.endswith("channels")
    }
    assert len(drawn) >= 4
    assert drawn <= made
