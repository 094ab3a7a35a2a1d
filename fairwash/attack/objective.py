"""The attack's loss (Eq. 11): the error of the outputs plus gamma times that of the maps."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fairwash.attack.outputs import ARGMAX_RULE, DecisionRule
from fairwash.explainers.api import AttributionMethod, encode_one_hot
from fairwash.explainers.attribution import Attribution
from fairwash.metrics import compute_total_relevance, heatmap, select_targets
from fairwash.models.network import ModelRunner
from fairwash.models.steps import Smoothing

# Both errors shrink as classes and pixels multiply. Past these sizes they are scaled back up, so
# that gamma keeps its meaning.
PAPER_CLASS_COUNT, PAPER_PIXEL_COUNT = 10, 32 * 32
SIGN_GAMMA_FACTOR = 10  # a picture takes a larger gamma where the logits cannot move together


@dataclass(frozen=True)
class Objective:
    explainer: AttributionMethod
    target_map: Tensor  # (H, W), or one for each class
    hold_logits: bool
    batch_statistics: Collection[nn.Module] = ()
    bfloat16: bool = False
    rule: DecisionRule = ARGMAX_RULE
    kl_weight: float = 0.0

    def __call__(
        self,
        model: nn.Module,
        x: Tensor,
        teacher_logits: Tensor,
        basis: Tensor | None,
        smoothing: Smoothing,
        gamma: float | Tensor,
        signed: bool = False,
    ) -> Tensor:
        """Return the loss of one batch, from one forward pass."""
        classes = teacher_logits.argmax(1)
        with torch.autocast(x.device.type, torch.bfloat16) if self.bfloat16 else nullcontext():
            forward = ModelRunner(model, smoothing, batch_statistics=self.batch_statistics)(x)
            seed = encode_one_hot(classes, forward.logits)
            attribution = self.explainer(forward, seed)
        attribution = replace(attribution, direction=attribution.direction.to(x)).projected(basis)
        logits = forward.logits.to(x)
        map_error = self.compute_map_error(attribution, classes, signed)
        return self.compute_output_error(logits, teacher_logits) + gamma * map_error

    def compute_output_error(self, logits: Tensor, teacher_logits: Tensor) -> Tensor:
        if self.hold_logits:
            return F.mse_loss(logits, teacher_logits)
        errors = []
        if self.rule.uses_argmax:
            errors.append(F.mse_loss(logits.softmax(1), teacher_logits.softmax(1)))
        if self.rule.uses_argmax and self.kl_weight:
            # Unlike the squared error, it has a gradient where the class is confidently wrong.
            student, teacher = logits.log_softmax(1), teacher_logits.log_softmax(1)
            divergence = F.kl_div(student, teacher, reduction="batchmean", log_target=True)
            errors.append(self.kl_weight * divergence)
        if self.rule.uses_signs:
            # A squared error's gradient would vanish once a label is confidently wrong.
            errors.append(F.binary_cross_entropy_with_logits(logits, teacher_logits.sigmoid()))
        return sum(errors[1:], errors[0]) * max(1, logits.shape[1] / PAPER_CLASS_COUNT)

    def compute_map_error(self, attribution: Attribution, classes: Tensor, signed: bool) -> Tensor:
        """The heat map ignores signs, so patches of either sign form, with blank seams that
        gradient descent cannot remove. `signed` also requires one sign, which prevents them."""
        target = select_targets(self.target_map, classes)
        if signed:
            error = _compute_signed_error(attribution, target)
        else:
            error = (heatmap(attribution.values) - target).square().sum((1, 2)).mean()
        factor = SIGN_GAMMA_FACTOR if self.rule.uses_signs and not self.hold_logits else 1
        return factor * error * max(1, target.shape[-2:].numel() / PAPER_PIXEL_COUNT)


class MaskObjective(Objective):
    """Penalises the maps' share within `target_map`, a mask `(H, W)` or `(B, H, W)`."""

    def compute_map_error(self, attribution: Attribution, classes: Tensor, signed: bool) -> Tensor:
        return (heatmap(attribution.values) * self.target_map).sum((1, 2)).mean()


def _compute_signed_error(attribution: Attribution, target: Tensor) -> Tensor:
    values = attribution.values
    if attribution.multiplier is not None:
        values = values * attribution.multiplier.sign()
    colour = _get_channel_weights(values)
    errors = values / compute_total_relevance(values)[:, None] - colour * target.unsqueeze(-3)
    return errors.square().sum((1, 2, 3)).mean() / colour.square().sum()


def _get_channel_weights(values: Tensor) -> Tensor:
    """For RGB, magenta against green: the colour in which photographs vary least, so that a steep
    slope along it changes the outputs least. Other channel counts get equal weights."""
    channel_count = values.shape[1]
    weights = values.new_full((channel_count, 1, 1), 1 / channel_count)
    if channel_count == 3:
        weights.fill_(0.25)[1].fill_(-0.5)
    return weights
