"""The settings of the `relative` recipe, against their definitions."""

import pytest
import torch
from scipy.stats import entropy
from torch import nn

from fairwash.attack.objective import Objective
from fairwash.attack.relative_steps import MAX_MAGNITUDE, MIN_MAGNITUDE, SECOND_MOMENT_DECAY
from fairwash.attack.settings import AttackSettings
from fairwash.errors import InputError


def test_relative_steps_equal_adam_with_one_learning_rate_per_tensor():
    torch.manual_seed(0)
    initial_values = [value * torch.randn(7).sign().double() for value in (0, 0.03, 0.2, 5)]
    actual, expected = ([nn.Parameter(value.clone()) for value in initial_values] for _ in range(2))
    schedule = AttackSettings(relative_steps=True, learning_rate=0.05).build_schedule()
    magnitudes = (MIN_MAGNITUDE, 0.03, 0.2, MAX_MAGNITUDE)
    groups = [
        {"params": [tensor], "lr": 0.05 * magnitude}
        for tensor, magnitude in zip(expected, magnitudes, strict=True)
    ]
    oracle = torch.optim.Adam(groups, betas=(0.9, SECOND_MOMENT_DECAY))
    for parameters, optimiser in ((actual, schedule.build_optimiser(actual)), (expected, oracle)):
        for _ in range(20):
            optimiser.zero_grad()
            sum((tensor - 1).square().sum() for tensor in parameters).backward()
            optimiser.step()
    torch.testing.assert_close(actual, expected)
    assert actual[0].min() > 0


@pytest.mark.parametrize(("hold_logits", "expected_weight"), [(False, 0.3), (True, 0)])
def test_kl_weight_adds_divergence_from_teacher(hold_logits, expected_weight):
    torch.manual_seed(0)
    logits, teacher_logits = torch.randn(2, 6, 10).double()
    plain, weighted = (
        Objective(None, torch.eye(8), hold_logits, kl_weight=weight).compute_output_error(
            logits, teacher_logits
        )
        for weight in (0, 0.3)
    )
    divergence = entropy(teacher_logits.softmax(1), logits.softmax(1), axis=1).mean()
    assert float(weighted - plain) == pytest.approx(expected_weight * divergence)


def test_settings_reject_negative_kl_weight():
    with pytest.raises(InputError, match="kl_weight=-1"):
        AttackSettings(kl_weight=-1)
