from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cells, fit
from matplotlib.figure import Figure

import grainstat as gs


def test_names_stay_text_in_the_page_and_figures(study, tmp_path):
    x, y, folds = study
    hostile = r"<script>$\bad{$"
    ladder = fit(
        {hostile: x["fine"], "_b": x["coarse"]},
        y.add_prefix(hostile).assign(**{hostile: 0}),
        folds=folds,
    )
    page = gs.report(ladder, tmp_path / "r.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_reports_for_one_arm_and_for_bare_scores(ladder, tmp_path):
    assert "the only one" in gs.report(ladder.sel(arm="fine|m"), tmp_path / "r.html").read_text()
    assert (
        "fitted elsewhere"
        in gs.report(ladder["tss"].rename("mine"), tmp_path / "r.html").read_text()
    )


def test_tick_labels_do_not_collide_with_thirty_arms():
    scores = cells(
        np.random.default_rng(0).random((30, 50, 5)), [f"a long arm name {i}" for i in range(30)]
    )
    result = gs.compare_arms(scores)
    for draw, data in (
        (gs.plot_scores, scores),
        (gs.plot_contrasts, result),
        (gs.plot_pairs, result),
    ):
        ax = draw(data)
        ax.figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
        assert len(boxes) >= 29 and all(box.count_overlaps(boxes) == 1 for box in boxes)
    own = Figure((3, 3)).add_subplot()
    assert gs.plot_scores(scores, ax=own) is own and own.figure.get_figheight() == 3


def test_the_table_by_species_is_written_as_csv(study, tmp_path):
    _, y, folds = study
    y = y.rename(columns={"sp3": "=sp3"})
    broken = y.mask((folds.to_series() == 1), axis=0).assign(sp1=0.5)
    with pytest.warns(gs.GrainstatWarning):
        gs.report(gs.score_predictions({"good": y, "poor": broken}, y, folds), tmp_path / "r.html")
    table = pd.read_csv(tmp_path / "r-species.csv", index_col="species")
    assert table.loc["'=sp3", "presences"] == y["=sp3"].sum()
    assert table.loc["sp1", ["AUC good", "AUC poor", "constant fits poor"]].tolist() == [1, 0.5, 5]
    assert table["failed fits poor"].to_dict() == {"'=sp3": 1, "sp0": 1, "sp1": 0, "sp2": 1}


def test_chance_is_drawn_on_the_score_figure(ladder):
    lines = gs.plot_scores(ladder, metric="tss").get_lines()
    chance = gs.compare_arms(ladder, metric="tss")["chance"].mean().item()
    assert any(np.allclose(line.get_ydata(), chance) for line in lines if line.get_ls() == "--")


def test_the_page_gives_the_period_and_the_spread_of_coverage(tmp_path):
    study = gs.simulate_study(40, 2, 28, step="1D")
    study["temperature"][0, :3] = np.nan
    x = gs.grain_matrix(study["temperature"], grain="week")
    page = gs.report(fit(x, study["presence"]), tmp_path / "r.html", x=x).read_text()
    assert "from 25 to 28 readings" in page and "2021-01-04 to 2021-01-31" in page


def test_a_failed_write_leaves_the_earlier_files_whole(ladder, tmp_path, monkeypatch):
    def cut_short(path, *_, **__):
        Path(path).write_bytes(b"cut")
        raise OSError("No space left on device")

    gs.report(ladder.isel(arm=[0]), tmp_path / "r.html")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(Path, "write_text", cut_short)
    for _ in range(2):
        with pytest.raises(OSError, match="No space"):
            gs.report(ladder.isel(arm=[0]), tmp_path / "r.html")
        assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
        monkeypatch.setattr(pd.DataFrame, "to_csv", lambda _, path, **__: cut_short(path))
