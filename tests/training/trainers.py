"""Small runs of everything that calls fit_module. Each takes (x, steps, checkpoint)."""

import copy
from functools import partial

import torch

import fairwash
from fairwash.classification import train_classifier
from fairwash.explainers.api import add_bounds
from fairwash.models.classifiers import lenet, vgg16
from fairwash.models.vqvae import VQVAE
from fairwash.tangent.autoencoder import train_autoencoder
from fairwash.training import Schedule


class Interrupted(Exception):
    pass


class InterruptingCheckpoint:
    """Raises after every save."""

    state = None

    def load(self):
        return self.state

    def is_due(self):
        return True

    def save(self, state):
        self.state = copy.deepcopy(state)
        raise Interrupted


def run_classifier(x, steps, checkpoint=None):
    model = vgg16((1, 28, 28), 10, 0.03).to(x)
    labels = torch.arange(len(x), device=x.device) % 10
    schedule = Schedule(steps=steps, batch_size=8, learning_rate=0.01, optimiser="sgd")
    options = {"crop_padding": 2, "mirror": True, "checkpoint": checkpoint}
    train_classifier(model, x, labels, schedule, seed=3, **options)
    return model


def run_autoencoder(x, steps, checkpoint=None):
    model = VQVAE(1, hidden=8, residual=4, codes=64, code_size=4).to(x)
    schedule = Schedule(steps=steps, batch_size=8, learning_rate=1e-3)
    train_autoencoder(model, x, schedule, 3, checkpoint)
    return model


def run_attack(x, steps, checkpoint=None, *, method, build_model=lenet, **options):
    model = build_model((1, 28, 28), 10, 0.1).to(x).eval()
    options = {"batch_size": 16, "mixed_precision": False, **add_bounds(method, options, (-3, 3))}
    return fairwash.manipulate(
        model, x, torch.rand(28, 28), method, steps=steps, checkpoint=checkpoint, **options
    )


AUTHORS_RECIPE = {"softplus": True, "beta": (20, 20), "lead_in": 0}
TRAINERS = {
    "classifier": run_classifier,
    "autoencoder": run_autoencoder,
    "gradient": partial(run_attack, method="gradient", mixing=0.4),
    "x_grad": partial(run_attack, method="x_grad", build_model=vgg16),
    "intgrad": partial(run_attack, method="intgrad", attack="shift"),
    "lrp": partial(run_attack, method="lrp", **AUTHORS_RECIPE),
    "relative": partial(
        run_attack, method="gradient", relative_steps=True, learning_rate=0.06, kl_weight=0.01
    ),
}
