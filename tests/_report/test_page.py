import numpy as np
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
    assert "one arm" in gs.report(ladder.sel(arm="fine|m"), tmp_path / "r.html").read_text()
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
