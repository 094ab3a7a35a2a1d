"""The published results are complete, and the README agrees with them."""

import re

import pytest
import yaml

from fairwash.pipeline.storage.parquet import read_table
from tests.conftest import ROOT
from tools.redraw import redraw_run

REFERENCE = ROOT / "results" / "reference"


def read_reference(name):
    return read_table(REFERENCE / "tables" / f"{name}.parquet")


@pytest.mark.parametrize("name", ["table1", "table2", "table3"])
def test_reference_tables_cover_three_datasets_and_four_methods(name):
    values = read_reference(name).pivot(index="method", columns="dataset", values="value")
    assert values.drop("original", errors="ignore").dropna().shape == (4, 3)


def test_reference_has_40_figures_and_no_absolute_paths():
    assert sorted(int(p.name[3:5]) for p in REFERENCE.glob("figures/fig*")) == [*range(1, 41)]
    assert sum(path.stat().st_size for path in REFERENCE.rglob("*")) < 25e6
    assert not re.search(r'"/\w', (REFERENCE / "provenance.json").read_text())


def test_reference_attacks_on_tsp_have_the_plain_attacks_budget():
    outputs = read_reference("outputs").set_index(["variant", "dataset", "attacked_method"])
    plain, tsp = (outputs.loc[name, ["steps", "recipe", "gamma"]] for name in ("plain", "tsp"))
    assert len(plain) == 12 and plain.equals(tsp)
    assert not read_reference("verdicts")["caveat"].any()


def test_redraw_run_draws_every_reference_figure(tmp_path):
    redraw_run(REFERENCE, tmp_path)
    expected = {path.name for path in REFERENCE.glob("figures/*.pdf")}
    assert {path.name for path in tmp_path.glob("*.pdf")} == expected
    for name in ("table1.md", "table2.md", "table3.md"):
        assert (tmp_path / name).read_bytes() == (REFERENCE / "tables" / name).read_bytes()


def test_reference_tolerances_match_config(load_config):
    resolved = yaml.safe_load((REFERENCE / "config.resolved.yaml").read_text())
    assert resolved["tolerances"] == load_config().settings.tolerances.model_dump()


def test_readme_headlines_match_reference_tables():
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    counts = read_reference("verdicts")["verdict"].value_counts()
    plain = read_reference("headline").query("variant == 'plain' and method == 'gradient'")
    fashion, mnist, cifar = plain.itertuples()
    fit = (
        read_reference("defences")
        .query("defence == 'neighbour_fit'")
        .set_index("model")["ssim_original"]
    )
    for phrase in (
        f"{counts.sum()} claims, {counts['reproduced']} reproduce",
        f"{counts['partly reproduced']} do in part",
        f"{fashion.ssim_target:.2f} on FashionMNIST, {mnist.ssim_target:.2f} on MNIST",
        f"{cifar.ssim_target:.2f} on CIFAR-10",
        f"MSE of {fashion.mse:.1e}",
        f"only to SSIM {fashion.tsp_ssim_original:.2f}",
        f"to {fit['plain attack']:.2f}, and to {fit['aimed at it']:.2f}",
        f"we measure {read_reference('table1')['value'][0]:.1f}%",
    ):
        assert phrase in readme
