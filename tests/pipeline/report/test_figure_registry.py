import subprocess
import sys
import tarfile

import pytest

from fairwash.errors import FairwashError, InputError
from fairwash.pipeline.dag.report_inputs import describe_figures, select_figures
from fairwash.pipeline.report.figure_registry import list_figures
from fairwash.pipeline.stages.draw_figures import DrawingSettings, draw_figures
from tests.conftest import ROOT

REFERENCE = ROOT / "results" / "reference"
USER_FIGURES = """
from dataclasses import replace
from matplotlib.figure import Figure
from fairwash.pipeline.report.figure_spec import FigureSpec

def draw(tables, *, column):
    figure = Figure()
    figure.subplots().plot(tables["rows"][column])
    return figure

VALID = FigureSpec(
    name="accuracy", draw=draw, caption="Accuracy.", tables={"rows": "tables/headline"},
    options={"column": "accuracy"},
)
FAILING = replace(VALID, options={"column": "missing"})
DUPLICATE = replace(VALID, name="symmetry_scores")
TRAVERSAL = replace(VALID, name="../accuracy")
ANONYMOUS = replace(VALID, draw=lambda tables: Figure())
NUMBER = 3
"""


@pytest.fixture
def user_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "user_figures.py").write_text(USER_FIGURES)


def draw_from_reference(figures, archive_path):
    names = sorted({*figure.tables.values() for figure in figures})
    settings = DrawingSettings(figures=describe_figures(figures), table_names=names)
    draw_figures([REFERENCE / f"{name}.parquet" for name in names], archive_path, settings, 2)


def test_list_figures_keeps_reference_file_names(load_config):
    config = load_config(preset="cpu", sweeps={"dim": [10]})
    expected = {path.stem for path in REFERENCE.glob("figures/*.pdf")}
    assert expected <= list_figures(config).keys()


def test_list_figures_imports_no_heavy_library():
    code = (
        "import sys, pathlib\n"
        "from fairwash.pipeline.config.layers import load_run_config\n"
        "from fairwash.pipeline.report.figure_registry import list_figures\n"
        "list_figures(load_run_config(pathlib.Path('config.yaml')))\n"
        "print(sorted({'torch', 'matplotlib', 'pandas', 'seaborn'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("DUPLICATE", "'symmetry_scores', which exists already"),
        ("TRAVERSAL", "name may hold letters"),
        ("ANONYMOUS", "draw must be a module-level function"),
        ("NUMBER", "must give FigureSpec; got int"),
        ("draw", "a function from the run's config"),
        ("MISSING", "cannot be imported"),
    ],
)
def test_list_figures_rejects_invalid_user_figure(load_config, user_module, name, message):
    with pytest.raises(InputError, match=message):
        list_figures(load_config(preset="demo", figures=[f"user_figures:{name}"]))


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        (["tables", "results/demo/figures/fig11_target.pdf"], {"fig11_target"}),
        (["tabular"], {"tabular"}),
        ([], {"fig11_target", "symmetry_scores"}),
        (["all", "tabular"], {"fig11_target", "symmetry_scores", "tabular"}),
        (["symmetry"], {"symmetry_scores"}),
    ],
)
def test_select_figures_follows_targets(load_config, targets, expected):
    figures = list_figures(load_config(preset="demo"))
    candidates = [figures[stem] for stem in ("fig11_target", "symmetry_scores", "tabular")]
    assert {figure.stem for figure in select_figures(candidates, targets)} == expected


def test_draw_figures_archives_builtin_and_user_figures(load_config, user_module, tmp_path):
    figures = list_figures(
        load_config(preset="cpu", sweeps={"dim": [10]}, figures=["user_figures:VALID"])
    )
    stems = ("accuracy", "tangent_sweep_fashion_mnist", "symmetry_against_model")
    draw_from_reference([figures[stem] for stem in stems], tmp_path / "figures.tar")
    with tarfile.open(tmp_path / "figures.tar") as archive:
        assert {archive.extractfile(f"{stem}.pdf").read(5) for stem in stems} == {b"%PDF-"}


def test_draw_figures_reports_failing_figure(load_config, user_module, tmp_path):
    figures = list_figures(load_config(preset="demo", figures=["user_figures:FAILING"]))
    with pytest.raises(FairwashError, match="user_figures:draw failed to draw accuracy: KeyError"):
        draw_from_reference([figures["accuracy"]], tmp_path / "figures.tar")
