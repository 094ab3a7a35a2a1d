"""Explainers: (model, x, target) to a signed attribution, differentiable in the weights."""
