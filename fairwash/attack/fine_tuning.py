"""Fine-tune a copy of a model under an attack's loss."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from fairwash.attack.gamma_control import GammaController
from fairwash.attack.holdout import AttackInputs
from fairwash.attack.objective import Objective
from fairwash.attack.outputs import DecisionRule
from fairwash.attack.recentring import recentre_batch_norms
from fairwash.attack.settings import AttackSettings
from fairwash.attack.shift import use_common_shift
from fairwash.models.kernels import has_bfloat16
from fairwash.models.network import predict_logits
from fairwash.models.state import copy_model
from fairwash.models.steps import Smoothing
from fairwash.precision import use_full_precision
from fairwash.training import BasisLoader, fit_module

MIN_BATCH_STATISTICS_SIZE = 16


def fine_tune(
    model: nn.Module,
    inputs: AttackInputs,
    get_objective: Callable[[Tensor], Objective],
    attack: str,
    default_gamma: float,
    rule: DecisionRule,
    settings: AttackSettings,
) -> nn.Module:
    """Return the trained copy. `get_objective` takes the indices of a batch in `inputs.x`."""
    x, training_indices = inputs.x, inputs.training_indices
    gamma = default_gamma if settings.gamma is None else settings.gamma
    teacher_logits = predict_logits(model, x)
    student = copy_model(model).requires_grad_()
    # Frozen BatchNorm statistics destabilise deep networks at useful learning rates.
    batch_size = min(settings.batch_size, len(training_indices))
    norms: list[nn.Module] = []
    if settings.batch_statistics and batch_size >= MIN_BATCH_STATISTICS_SIZE:
        stride = max(1, len(training_indices) // (4 * batch_size))
        with use_full_precision():
            norms = recentre_batch_norms(student, x[training_indices[::stride]])
    bfloat16 = settings.mixed_precision and x.dtype == torch.float32 and has_bfloat16(x.device)
    bases = None if inputs.training_bases is None else BasisLoader(inputs.training_bases, x.device)
    controller, schedule = None, settings.build_schedule()
    if settings.max_output_change is not None:
        controller = GammaController(settings.max_output_change, rule, schedule).to(x.device)

    def compute_loss(batch_indices: Tensor, progress_fraction: Tensor, signed: bool) -> Tensor:
        indices = training_indices[batch_indices]
        objective = replace(
            get_objective(indices),
            batch_statistics=norms,
            bfloat16=bfloat16,
            rule=rule,
            kl_weight=settings.kl_weight,
        )
        first_beta, last_beta = settings.beta
        # A constant beta stays a float, for which softplus has a fused kernel.
        beta_factor = (
            1 if first_beta == last_beta else (last_beta / first_beta) ** progress_fraction
        )
        smoothing = Smoothing(first_beta * beta_factor, settings.softplus)
        batch, target_logits = x[indices], teacher_logits[indices]
        if settings.mixing and bases is None:  # a basis belongs to one exact image
            fractions = settings.mixing * torch.rand_like(batch[:, :1, :1, :1])
            batch = batch.lerp(batch.roll(1, 0), fractions)
            target_logits = predict_logits(model, batch)
        weight: float | Tensor = gamma
        if controller is not None:
            # A pass of its own, since batch statistics alone can exceed the bound.
            controller.update(predict_logits(student, batch), target_logits, progress_fraction)
            weight = gamma * controller.log_factor.exp()
        elif signed:
            weight = gamma * settings.boost ** (1 - progress_fraction / settings.lead_in)
        batch_bases = None if bases is None else bases[batch_indices]
        return objective(student, batch, target_logits, batch_bases, smoothing, weight, signed)

    # The signed loss finds the target's outline fast. The remaining steps minimise Eq. 11 itself.
    # A map of one sign moves all logits, so it is skipped if they or their signs are held.
    has_lead_in = attack != "logits" and not rule.uses_signs
    signed_steps = max(0, math.ceil(settings.lead_in * settings.steps)) if has_lead_in else 0
    phases = {0: partial(compute_loss, signed=True)}
    phases[signed_steps] = partial(compute_loss, signed=False)
    shift = use_common_shift(student, teacher_logits.shape[1], settings.shift_gain)
    # With mixed_precision, the caller's TF32 setting applies. The caller's autocast never does.
    precision = (
        torch.autocast(x.device.type, enabled=False)
        if settings.mixed_precision
        else use_full_precision()
    )
    with precision, shift if attack == "shift" else nullcontext():
        fit_module(
            student if controller is None else nn.ModuleList([student, controller]),
            phases,
            len(training_indices),
            schedule,
            seed=settings.seed,
            bases=bases,
            before_step=lambda step: settings.before_step(step, student),
            checkpoint=settings.checkpoint,
            progress=settings.progress,
        )
    return student.train().eval()  # layers rebuild what they cache for evaluation
