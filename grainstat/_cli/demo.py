"""`grainstat demo`: a simulated study, from its readings to a map."""

from pathlib import Path

import click

from .._data.folds import fold_map
from .._features.grains import grain_matrix
from .._learners.elasticnet import elasticnet
from .._workflows.ladder import grain_ladder
from .._workflows.simulate import simulate_study
from .flags import FOLDER
from .run import conclude
from .shared import say
from .study import Inputs


@click.command()
@click.option(
    "--out", type=FOLDER, default="grainstat-demo", show_default=True, help="The results' folder."
)
def demo(out: Path) -> None:
    """Run a simulated study whose species respond to one week's warmth."""
    say("Simulating 200 plots, 12 species and a year of readings. The true grain is the week.")
    say("The first run compiles the solver, which takes about half a minute.")
    say("It uses --penalty min, which keeps weak signal that the default, 1se, often drops.")
    study = simulate_study()
    x = grain_matrix(study["temperature"], grain=["day", "week", "month", "season"])
    y = study["presence"].to_pandas()
    inputs = Inputs(x, y, fold_map(y), [])
    conclude(
        grain_ladder(x, y, elasticnet(s="min"), inputs.folds, store=out / "ladder.zarr"),
        inputs,
        out,
        0.02,
    )
