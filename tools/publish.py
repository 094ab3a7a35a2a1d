"""Copy a finished run's tables, figures, their inputs and its provenance to results/reference."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tools.redraw import read_drawing_settings

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "results" / "reference"
PUBLISHED = ("tables/*.parquet", "tables/*.md", "tables/*.tex", "figures/*.pdf", "config.*.yaml")
# A comparison is with the old reference, and nobody reads thousands of rows as text.
EXCLUDED = ("comparison.*", "similarity*.md", "similarity*.tex")
REQUIRED = (
    *(f"tables/{name}.parquet" for name in ("verdicts", "headline", "symmetry")),
    *(f"figures/fig{number:02}_*.pdf" for number in range(1, 41)),
)


def check_run_is_complete(run_directory: Path) -> None:
    try:
        status = json.loads((run_directory / "provenance.json").read_bytes()).get("status")
    except (OSError, ValueError) as error:
        sys.exit(f"{run_directory} is not a run's directory: {error}")
    if status != "succeeded":
        sys.exit(f"The status of {run_directory} is {status!r}. Finish the run, then publish it.")
    for pattern in REQUIRED:
        if not any(run_directory.glob(pattern)):
            sys.exit(f"{run_directory} has no {pattern}. Publish only a run of the target `all`.")


def publish_run(run_directory: Path, destination: Path) -> None:
    """Replace `destination` only once its replacement is whole."""
    if run_directory.resolve() == destination.resolve():
        sys.exit("Give the directory of a run, such as results/cpu.")
    check_run_is_complete(run_directory)
    with tempfile.TemporaryDirectory(dir=destination.parent) as temporary_directory:
        staged = Path(temporary_directory, "staged")
        inputs = [f"{name}.parquet" for name in read_drawing_settings(run_directory).table_names]
        patterns = (*PUBLISHED, *inputs, "provenance.json")
        for path in (*run_directory.glob(pattern) for pattern in patterns):
            if not any(map(path.match, EXCLUDED)):
                (copy := staged / path.relative_to(run_directory)).parent.mkdir(
                    exist_ok=True, parents=True
                )
                shutil.copyfile(path, copy)
        if (readme := destination / "README.md").exists():
            shutil.copyfile(readme, staged / readme.name)
        if destination.exists():
            destination.rename(staged.with_name("previous"))
        staged.rename(destination)


if __name__ == "__main__":
    publish_run(Path(sys.argv[1]), REFERENCE_DIRECTORY)
