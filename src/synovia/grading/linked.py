"""The link between the two papers: a grader that also outlines the synovium, and measures that outline."""

from collections.abc import Callable

import pandas as pd
import torch
from torch import Tensor, nn

from synovia.grading.attentive import Describer
from synovia.grading.losses import class_weights
from synovia.grading.metrics import GRADES
from synovia.grading.outlines import MEASURES, Outliner, fit_logistic, measure, sketch, with_one


class LinkedGrader(nn.Module):
    """Averages the logits of ``grader`` with those of a regression on a predicted outline's measures.

    The two learn apart. A network soon knows its training views by heart, and would leave the measures
    nothing to explain. Masks enter through ``fit`` alone, so no view that is graded needs or uses its own.
    """

    usual: Tensor
    worth: Tensor

    def __init__(self, grader: nn.Module, frozen: Describer | None) -> None:
        """A grader whose backbone is trained needs a ``frozen`` copy of it to outline with."""
        super().__init__()
        self.grader, self.frozen = grader, frozen
        self.outliner = Outliner(self.describer.channels)
        self.register_buffer("usual", torch.zeros(len(MEASURES)))
        self.register_buffer("worth", torch.zeros(len(MEASURES) + 1, len(GRADES)))

    @property
    def describer(self) -> Describer:
        describer = self.frozen or self.grader
        assert isinstance(describer, Describer)
        return describer

    def sketch(self, grey: Tensor, doppler: Tensor) -> Tensor:
        """What ``forward`` needs of uint8 pictures (B, 3, H, W), even if it is given their cells."""
        return sketch(grey, doppler, self.describer.grid)

    def forward(
        self, grey: Tensor, doppler: Tensor, has_doppler: Tensor, sketches: Tensor | None = None
    ) -> Tensor:
        """As ``Grader.forward``, to logits (B, 4). In training they are the ``grader``'s alone."""
        if self.training:
            return self.grader(grey, doppler, has_doppler)
        with torch.autocast(grey.device.type, enabled=False):  # the regressions' large terms cancel
            sketches = self.sketch(grey, doppler) if sketches is None else sketches
            measures = measure(self.outliner(self.describer.cells(grey), sketches), sketches, has_doppler)
            from_outline = with_one(self._filled(measures)) @ self.worth
        return (self.grader(grey, doppler, has_doppler) + from_outline) / 2

    def fit(
        self, cells: Callable[[int], Tensor], sketches: Tensor, masks: dict[int, Tensor], cases: pd.DataFrame
    ) -> None:
        """Learn to outline the training ``cases``, as ``Outliner.fit``, and to grade out-of-fold outlines."""
        outlines = self.outliner.cpu().fit(cells, sketches, masks, cases["patient"])
        measures = measure(outlines, sketches, torch.tensor(cases["has_doppler"].tolist()))
        self.usual = measures.nanmean(dim=0).nan_to_num()
        grades = cases["grade"].tolist()
        self.worth = fit_logistic(self._filled(measures), torch.tensor(grades), class_weights(grades))

    def _filled(self, measures: Tensor) -> Tensor:
        """A missing Doppler picture counts as the usual one, and not as one without flow."""
        return measures.where(~measures.isnan(), self.usual)
