"""Defended explanations of a batch."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn

from fairwash.checks import check_inputs
from fairwash.defence.methods import DEFAULT_DEFENCE, DEFENCES, requires_basis
from fairwash.defence.neighbourhood import NEIGHBOUR_COUNT, Neighbourhood, find_neighbourhood
from fairwash.errors import InputError
from fairwash.explainers.api import AttributionMethod, encode_one_hot, split_batches
from fairwash.models.network import ModelRunner, check_model
from fairwash.precision import to_full_precision, use_full_precision

ATTACK_NEIGHBOUR_COUNT = 12  # sampled for each image and step: each costs a forward pass


@use_full_precision()
def defended(
    model: nn.Module,
    x: Tensor,
    data: Tensor,
    defence: str = DEFAULT_DEFENCE,
    *,
    neighbours: int = NEIGHBOUR_COUNT,
) -> Tensor:
    """Explain each predicted class in a way that is hard to manipulate.

    Args:
        model: A classifier.
        x: The inputs to explain.
        data: Real, unlabelled inputs, among which neighbours are found. It may contain `x`.
        defence: A name from docs/defences.md, or `package.module:function`.
        neighbours: The number of neighbours of each input.

    Returns:
        Signed attributions, shaped like `x`.

    Example:
        >>> data = torch.randn(50, 1, 8, 8)
        >>> model = nn.Sequential(nn.Flatten(), nn.Linear(64, 3))
        >>> defended(model, data[:2], data).shape
        torch.Size([2, 1, 8, 8])
    """
    check_inputs(x)
    check_inputs(data, "data")
    with_basis = requires_basis(defence)
    if data.shape[1:] != x.shape[1:] or len(data) < 2 or neighbours < 2:
        raise InputError(
            f"data must hold at least 2 inputs shaped {tuple(x.shape[1:])}, and neighbours must "
            f"be at least 2; got data.shape={tuple(data.shape)} and neighbours={neighbours}."
        )
    x = to_full_precision(x.detach())
    check_model(model, x)
    neighbourhood = find_neighbourhood(x, data.detach().to(x), neighbours, with_basis)
    return explain_defended(model, x, neighbourhood, defence)


def bind_defence(defence: str, neighbourhood: Neighbourhood) -> AttributionMethod:
    attribute = DEFENCES.load(defence)
    return lambda forward, seed: attribute(forward, seed, neighbourhood)


@torch.no_grad()
def explain_defended(
    model: nn.Module, x: Tensor, neighbourhood: Neighbourhood, defence: str
) -> Tensor:
    runner, maps = ModelRunner(model), []
    for batch in split_batches(x):
        forward = runner(x[batch])
        seed = encode_one_hot(forward.logits.argmax(1), forward.logits)
        maps.append(bind_defence(defence, neighbourhood.select_rows(batch))(forward, seed).values)
    return torch.cat(maps).contiguous()


def make_explainer_factory(
    x: Tensor, data: Tensor, defence: str
) -> Callable[[Tensor], AttributionMethod]:
    """Return the `method` with which `manipulate(model, x, ...)` attacks `defence` directly."""
    neighbourhood = find_neighbourhood(x, data, with_basis=requires_basis(defence))

    def make_explainer(batch_indices: Tensor) -> AttributionMethod:
        batch = neighbourhood.select_rows(batch_indices)
        columns = torch.randperm(batch.neighbours.shape[1], device=batch.neighbours.device)
        columns = columns[:ATTACK_NEIGHBOUR_COUNT]
        return bind_defence(defence, replace(batch, neighbours=batch.neighbours[:, columns]))

    return make_explainer
