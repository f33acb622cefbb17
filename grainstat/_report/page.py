"""The report: one self-contained page."""

import base64
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from .._base.types import LadderLike, PathOrURL
from .._inference.inflation import implied_skill, tss_inflation
from .._inference.inputs import scores_of
from .._inference.intervals import best_interval
from .._inference.levels import levels
from .._inference.verdicts import compare_arms
from .._ladder.checks import as_ladder
from .._ladder.schema import scores_presence
from .._scoring.metrics import MetricLike
from . import figures, words
from .tables import CONTRAST_COLUMNS, arm_table, contrast_frame, readable

INFLATION_SPECIES = 300


def report(
    ladder: LadderLike,
    path: PathOrURL,
    *,
    metric: MetricLike | None = None,
    interval: str | None = None,
    margin: float | None = None,
    level: float = 0.95,
    x: xr.DataTree | None = None,
    notes: Sequence[str] = (),
) -> Path:
    """Write a page with the verdict, figures, tables, omissions and a methods paragraph.

    Parameters
    ----------
    ladder
        Any ladder.
    path
        The HTML file to write. It needs no other file and no network.
    metric, margin, level
        As in :func:`compare_arms`.
    interval
        By default ``"nested_cv"`` if the ladder holds it, otherwise ``"folds"``.
    x
        The :func:`grain_matrix` result, to show logger coverage.
    notes
        Further sentences on what was left out.

    Returns
    -------
    pathlib.Path

    Raises
    ------
    InputError
        If the ladder lacks the metric, or the fits that the interval needs.

    See Also
    --------
    compare_arms : the verdicts as data.

    Examples
    --------
    >>> gs.report(ladder, folder / "report.html", margin=0.02).name
    'report.html'
    """
    ladder, comparison = as_ladder(ladder), None
    if ladder.sizes.get("arm", 0) > 1:
        interval = interval or best_interval(ladder)
        comparison = compare_arms(
            ladder, metric=metric, interval=interval, margin=margin, level=level
        ).compute()
    return write_page(ladder, comparison, path, metric, level, x, notes)


def write_page(
    ladder: xr.Dataset,
    comparison: xr.Dataset | None,
    path: PathOrURL,
    metric: MetricLike | None,
    level: float,
    x: xr.DataTree | None,
    notes: Sequence[str],
) -> Path:
    import jinja2

    scores = scores_of(ladder, metric).compute()
    name = str(scores.name)
    ladder = ladder.assign({name: scores})
    paragraph, references = words.methods(ladder, name, comparison)
    content: dict[str, Any] = {
        "verdict": [
            f"There is one arm, with a mean {name} of {levels(ladder, name)['level'].iloc[0]:.3f}."
        ],
        "figures": _figures(ladder, comparison, name, level, x),
        "arms": readable(arm_table(ladder, comparison)),
        "tss": _tss_section(ladder),
        "omissions": [*notes, *words.omissions(ladder, scores)],
        "methods": paragraph,
        "references": references,
    }
    if comparison is not None:
        frame = contrast_frame(comparison)
        columns = [
            *CONTRAST_COLUMNS,
            "n_favour",
            "n_variable",
            *frame.columns.intersection(["auc_verdict"]),
        ]
        content["contrasts"] = readable(frame[columns])
        content |= {
            "verdict": words.verdict(comparison),
            "meaning": words.interval_meaning(comparison),
        }
    loader = jinja2.PackageLoader("grainstat", "_report")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("page.html")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(template.render(content), encoding="utf-8")
    return Path(path)


def png(draw: Callable[..., Any], *arguments: Any, **options: Any) -> bytes:
    from matplotlib.figure import Figure

    figure, file = Figure(layout="constrained"), io.BytesIO()
    draw(*arguments, ax=figure.add_subplot(gid=figures.RESIZABLE), **options)
    figure.savefig(file, format="png", dpi=150)
    return file.getvalue()


def _figures(
    ladder: xr.Dataset,
    comparison: xr.Dataset | None,
    metric: str,
    level: float,
    x: xr.DataTree | None,
) -> list[tuple[str, str]]:
    drawn = {
        "Each arm's level. The arms share their units, so judge a difference by its own interval, "
        "not by whether these overlap.": png(
            figures.plot_scores, ladder, metric=metric, level=level
        )
    }
    if comparison is not None:
        drawn["Paired differences, with the verdict on the first arm of each pair."] = png(
            figures.plot_contrasts, comparison
        )
        if ladder.sizes["arm"] > 2:
            drawn["Every pair of arms, from the best down."] = png(figures.plot_pairs, comparison)
        ranked = (
            comparison["score"]
            .to_series()
            .sort_values(ascending=not comparison.attrs["greater_is_better"])
        )
        if "n_presence" in ladder and scores_presence(ladder):
            caption = "The two leading arms, species by species. Any bars are not adjusted."
            drawn[caption] = png(figures.plot_variables, ladder, *ranked.index[:2], metric=metric)
    if x is not None and _has_gaps(x):
        drawn["Logger coverage. Light cells are gaps."] = png(figures.plot_coverage, x)
    return [(caption, base64.b64encode(image).decode()) for caption, image in drawn.items()]


def _has_gaps(x: xr.DataTree) -> bool:
    """Otherwise the coverage figure is one block of colour."""
    counts = [child["n_readings"] for child in x.children.values()]
    return any((n < n.max("unit")).any() or (n == 0).any() for n in counts)


def _tss_section(ladder: xr.Dataset) -> dict[str, Any] | None:
    if "tss" not in ladder or "observed" not in ladder or ladder["tss"].isnull().all():
        return None
    step = -(-ladder.sizes["variable"] // INFLATION_SPECIES)
    scorable = ladder["tss"].notnull().any(["arm", "fold"]).values.nonzero()[0]
    design = ladder["observed"].isel(variable=scorable[::step]), ladder["unit_fold"]
    table = pd.DataFrame({name: levels(ladder, name)["level"] for name in ("roc_auc", "tss")})
    table["implied true TSS"] = implied_skill(*design, table["tss"].to_numpy()).values
    inflation = tss_inflation(*design, skill=(0.0, 0.3, 0.6, 0.7, 0.9)).to_dataframe().reset_index()
    return {
        "levels": readable(table.rename_axis("arm").reset_index()),
        "inflation": readable(inflation.rename(columns={"skill": "true TSS"})),
        "species": design[0].sizes["variable"],
    }
