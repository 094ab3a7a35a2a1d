"""The type and range of each setting. The defaults and their meaning are in config.yaml."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from fairwash.pipeline.config.audit import Audit
from fairwash.pipeline.config.cluster import Cluster
from fairwash.pipeline.config.own import Own
from fairwash.pipeline.config.tabular import TableAudit, Tabular
from fairwash.pipeline.config.validation import (
    Arguments,
    Count,
    Fraction,
    Items,
    Section,
    UserPath,
    make_relative,
    parse_input_path,
)
lazy from fairwash.inputs.image_io import is_image_file

MAX_OVERRIDES = 100  # seeds, or points of one sweep
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
Url = Annotated[str, Field(pattern=r"^https?://")]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Kind = Literal["probabilities", "logits", "shift", "closed_form", "position_channels"]
Decay = Literal["constant", "one_cycle", "halving"]
TargetName = Annotated[
    str, AfterValidator(lambda name: parse_input_path(name) if is_image_file(name) else name)
]
type Sweep[Value] = Annotated[Items[Value], Field(max_length=MAX_OVERRIDES)]


class Download(Section):
    attempts: Annotated[int, Field(ge=1, le=8)]
    mirrors: dict[str, Url]


class Credit(Section):
    applicants: Annotated[int, Field(ge=50, le=1_000_000)]
    strength: float


class Tolerances(Section):
    ssim: NonNegativeFloat
    factor: Annotated[float, Field(ge=1)]
    accuracy: NonNegativeFloat
    accuracy_change: NonNegativeFloat
    margin: NonNegativeFloat
    surviving: Fraction
    flipping: NonNegativeFloat
    symmetry: Fraction
    exact: NonNegativeFloat


class RunSettings(Section):
    """The settings that hold for all data sets."""

    preset: Name
    run: Name
    seed: Seed
    seeds: Sweep[Seed]
    repeated: dict[str, Items[str]] | None
    datasets: Items[str]
    modalities: Items[str]
    figures: Items[str]
    data_dir: Annotated[str, AfterValidator(make_relative)] | None
    device: Literal["auto", "cpu", "cuda"]
    gpus: Annotated[int, Field(ge=0, le=1)]
    threads: Count
    checkpoint_seconds: NonNegativeFloat
    locking: bool
    cluster: Cluster
    download: Download
    credit: Credit
    own: Own
    audit: Audit
    tabular: Tabular
    table_audit: TableAudit
    tolerances: Tolerances
    compare_with: UserPath | None


class Data(Section):
    validation_images: Count
    train_images: Annotated[int, Field(ge=2)] | None
    test_images: Count | None


class Model(Section):
    architecture: str
    arguments: Arguments = Field(default_factory=dict)
    width: Annotated[float, Field(gt=0, le=8)]


class Training(Section):
    epochs: PositiveFloat
    batch_size: Annotated[int, Field(ge=2)]
    learning_rate: PositiveFloat
    momentum: Annotated[float, Field(ge=0, lt=1)]
    weight_decay: NonNegativeFloat
    decay: Decay
    crop_padding: Annotated[int, Field(ge=0, le=32)]
    mirror: bool


class Recipe(Section):
    """The hyperparameters of an attack's training loop, named as `manipulate` takes them."""

    batch_size: Count
    learning_rate: PositiveFloat
    decay: Decay
    beta: tuple[PositiveFloat, PositiveFloat]
    softplus: bool
    lead_in: Fraction
    boost: Annotated[float, Field(ge=1)]
    mixing: Fraction
    batch_statistics: bool
    mixed_precision: bool
    path_steps: Count | None
    relative_steps: bool = False
    kl_weight: NonNegativeFloat = 0


class Attack(Recipe):
    """One job's attack: its recipe, overridden by `attack` and then by its variant."""

    variant: Annotated[str, Field(pattern=r"^[a-z0-9_]+$")]
    method: str
    recipe: str
    kind: Kind
    projected: bool = False
    gamma: NonNegativeFloat
    steps: Count
    length: PositiveFloat = 1
    max_output_change: Annotated[float, Field(gt=0, lt=1)] | None = None

    @property
    def total_steps(self) -> int:
        is_trained = self.kind not in ("closed_form", "position_channels")
        return max(1, round(self.steps * self.length)) if is_trained else 0


class Tangent(Section):
    estimator: str
    dim: Count | Literal["auto"]
    energy: Fraction
    max_dim: Count
    curve_images: Count
    neighbours: Count
    within_class: bool
    train_images: Count | None
    shard_images: Count


class Autoencoder(Section):
    hidden: Annotated[int, Field(ge=2)]
    residual: Count
    codes: Count
    code_size: Count
    epochs: PositiveFloat
    batch_size: Count
    learning_rate: PositiveFloat
    max_error: PositiveFloat
    min_perplexity: NonNegativeFloat


class Evaluation(Section):
    split: Literal["test", "validation"]
    images: Count | None


class Flipping(Section):
    images: Count
    steps: Count
    fraction: Annotated[float, Field(gt=0, lt=1)]


class Target(Section):
    all: TargetName
    per_class: Annotated[dict[str, TargetName], BeforeValidator(lambda value: value or {})]


class Defences(Section):
    aimed: dict[str, PositiveFloat | None]
    train_images: Count | None
    images: Count


class Sweeps(Section):
    gamma: Annotated[dict[Kind, Sweep[PositiveFloat]], BeforeValidator(lambda value: value or {})]
    dim: Sweep[Count]
    neighbours: Sweep[Count]
    variants: Annotated[Sweep[str], Field(min_length=1)]


class DatasetSettings(Section):
    """The settings that can differ between data sets."""

    methods: Annotated[Items[str], Field(min_length=1)]
    explainers: dict[str, Arguments | None]
    data: Data
    model: Model
    training: Training
    target: Target
    attack: dict[str, Any]
    recipes: dict[str, dict[str, Any]]
    variants: dict[str, dict[str, Any] | None]
    tangent: Tangent
    autoencoder: Autoencoder
    evaluation: Evaluation
    flipping: Flipping
    defences: Defences
    sweeps: Sweeps
