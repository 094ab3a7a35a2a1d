"""The settings that `manipulate` and `suppress_attribution` share. docs/attacks.md lists them."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal

from torch import Tensor, nn

from fairwash.attack.relative_steps import RelativeSchedule
from fairwash.checks import Bases
from fairwash.errors import InputError
from fairwash.explainers.api import AttributionMethod, get_explainer
from fairwash.explainers.methods import EXPLAINERS
from fairwash.training import Checkpoint, Schedule

type ExplainerFactory = Callable[[Tensor], AttributionMethod]  # from the indices of a batch in x


@dataclass(frozen=True, kw_only=True)
class AttackSettings:
    basis: Bases | None = None
    held_out: Tensor | None = None
    multi_label: bool | None = None
    max_output_change: float | None = None
    steps: int = 2000
    batch_size: int = 64
    seed: int = 0
    gamma: float | None = None
    kl_weight: float = 0.0
    learning_rate: float = 2e-3
    relative_steps: bool = False
    decay: Literal["constant", "one_cycle", "halving"] = "one_cycle"
    beta: tuple[float, float] = (8.0, 30.0)
    softplus: bool = False
    lead_in: float = 0.8
    boost: float = 4.0
    mixing: float = 0.0
    batch_statistics: bool = True
    mixed_precision: bool = True
    shift_gain: float = 10.0
    checkpoint: Checkpoint | None = None
    before_step: Callable[[int, nn.Module], None] = lambda step, model: None
    progress: str | None = None

    def __post_init__(self) -> None:
        self.build_schedule()  # validates steps, batch_size and learning_rate
        if not ((self.gamma or 0) >= 0 and self.kl_weight >= 0 and min(self.beta) > 0):
            raise InputError(
                "gamma and kl_weight must be >= 0 and beta > 0; "
                f"got gamma={self.gamma}, kl_weight={self.kl_weight} and beta={self.beta}."
            )
        if self.max_output_change is not None and not 0 < self.max_output_change < 1:
            raise InputError(
                f"max_output_change must be between 0 and 1; got {self.max_output_change}."
            )

    def build_schedule(self) -> Schedule:
        return (RelativeSchedule if self.relative_steps else Schedule)(
            steps=self.steps,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            decay=self.decay,
        )


def parse_settings(
    method: str | ExplainerFactory, keywords: dict[str, Any]
) -> tuple[AttackSettings, ExplainerFactory]:
    """Split `keywords` into the attack's settings and the explainer's options."""
    options = dict(keywords)
    names = {field.name for field in fields(AttackSettings)} & options.keys()
    settings = AttackSettings(**{name: options.pop(name) for name in names})
    if not isinstance(method, str):
        return settings, method
    properties = EXPLAINERS.read_declaration(method).properties
    if properties.get("integrates_path") and "path_steps" in options:
        options = {"jitter": False, "steps": options.pop("path_steps"), **options}
    elif properties.get("integrates_path"):
        options = {"steps": 1, "jitter": True, **options}
    explainer = get_explainer(method, **{**properties.get("training_options", {}), **options})
    return settings, lambda _: explainer
