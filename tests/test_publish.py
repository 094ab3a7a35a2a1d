import json

import pytest

from tools.publish import REQUIRED, publish_run


def write_run(directory, status, patterns):
    for pattern in patterns:
        (path := directory / pattern.replace("*", "new")).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("new")
    jobs = {"draw_figures/all": {"settings": {"figures": [], "table_names": ["metrics/drawn"]}}}
    (directory / "provenance.json").write_text(json.dumps({"status": status, "jobs": jobs}))
    return directory


@pytest.fixture
def reference(tmp_path):
    (tmp_path / "reference").mkdir()
    (tmp_path / "reference/old.md").write_text("old")
    return tmp_path / "reference"


@pytest.mark.parametrize(
    ("status", "patterns"),
    [("failed", REQUIRED), ("running", REQUIRED), ("succeeded", REQUIRED[:-1])],
)
def test_publish_run_refuses_incomplete_run(tmp_path, reference, status, patterns):
    with pytest.raises(SystemExit, match=r"status|has no figures/fig40"):
        publish_run(write_run(tmp_path / "run", status, patterns), reference)
    assert [path.name for path in reference.iterdir()] == ["old.md"]


def test_publish_run_replaces_reference(tmp_path, reference):
    patterns = [*REQUIRED, "metrics/drawn.parquet", "metrics/other.parquet"]
    publish_run(write_run(tmp_path / "run", "succeeded", patterns), reference)
    assert len(list(reference.rglob("*.*"))) == len(REQUIRED) + 2
    assert [path.name for path in reference.glob("metrics/*")] == ["drawn.parquet"]
    assert {path.name for path in tmp_path.iterdir()} == {"run", "reference"}


def test_publish_run_keeps_readme(tmp_path, reference):
    (reference / "README.md").write_text("A description.")
    publish_run(
        write_run(tmp_path / "run", "succeeded", [*REQUIRED, "metrics/drawn.parquet"]), reference
    )
    assert (reference / "README.md").read_text() == "A description."
