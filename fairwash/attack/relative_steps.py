"""Adam with steps in proportion to each tensor's magnitude (as in Shazeer and Stern 2018).

A trained network's first layer has weights ten times those of its widest. One absolute step size
hardly moves the former, and destroys the latter.
"""

from typing import Any

import torch
from torch import nn

from fairwash.training import Schedule

# The minimum lets a tensor of zeros move. The maximum protects BatchNorm's scales of about 1.
MIN_MAGNITUDE, MAX_MAGNITUDE = 0.01, 0.25
SECOND_MOMENT_DECAY = 0.98  # the gradients shrink quickly as gamma and the maps' error fall


class RelativeSchedule(Schedule):
    """`learning_rate` is a fraction of each tensor's initial root mean square."""

    def build_optimiser(self, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
        optimiser = super().build_optimiser(parameters)
        optimiser.param_groups[0]["betas"] = self.momentum, SECOND_MOMENT_DECAY
        previous_values = [tensor.detach().clone() for tensor in parameters]
        magnitudes = [
            float(value.square().mean().sqrt().clamp(MIN_MAGNITUDE, MAX_MAGNITUDE))
            for value in previous_values
        ]

        # Hooks keep one parameter group, and so one fused kernel and one learning-rate tensor.
        @torch.no_grad()
        def store_values(*_: Any) -> None:
            for previous, tensor in zip(previous_values, parameters, strict=True):
                previous.copy_(tensor)

        @torch.no_grad()
        def scale_updates(*_: Any) -> None:
            for previous, tensor, scale in zip(
                previous_values, parameters, magnitudes, strict=True
            ):
                tensor.lerp_(previous, 1 - scale)

        optimiser.register_step_pre_hook(store_values)
        optimiser.register_step_post_hook(scale_updates)
        return optimiser
