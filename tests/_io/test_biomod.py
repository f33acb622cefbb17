"""biomod2's tables, made up here in the shapes that write.csv gives them."""

import csv

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import brier_score_loss, roc_auc_score

import grainstat as gs
from grainstat._cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*allRun model")
N = 80


def write(frame, path):
    frame = frame.set_axis(range(1, len(frame) + 1))
    frame.to_csv(path, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC)
    return str(path)


def model(species, design, seed=0):
    """Predictions, evaluations, runs and response. RF is perfect where it was fitted."""
    rng = np.random.default_rng(seed)
    y, lines = np.arange(N) < 30, {}
    for pa in ["PA1", "PA2"] if design == "PA" else ["allData"]:
        used = y | (np.arange(N) % 2 == int(pa[-1]) % 2) if design == "PA" else np.ones(N, bool)
        for run in range(8 if design == "repeated" else 4):
            if run % 4 == 0 or design == "random":
                fold = rng.permutation(N) % 4
            lines[f"_{pa}_RUN{run + 1}"] = np.where(used, fold != run % 4, np.nan)
    lines["_allData_allRun"] = np.ones(N)
    predictions, scores = [], []
    for run, line in lines.items():
        for algo in ("GLM", "RF"):
            p = np.round(300 * y + rng.uniform(0, 700, N))
            p = np.where((line == 1) & (algo == "RF"), 1000 * y, p)
            keys = {"full.name": f"{species}{run}_{algo}"}
            keys |= dict(zip(("PA", "run"), run.split("_")[1:], strict=True), algo=algo)
            rows = pd.DataFrame({**keys, "points": np.arange(1, N + 1), "pred": p})
            predictions.append(rows[~np.isnan(line)])
            held = line == 0
            for name, score in (("FAR", brier_score_loss), ("ROC", roc_auc_score)):
                value = score(y[held], p[held] / 1000) if held.any() else np.nan
                values = {"cutoff": 500, "calibration": 1, "validation": value, "evaluation": None}
                scores.append({**keys, "metric.eval": name, **values})
    runs = pd.DataFrame(lines).replace({1: "TRUE", 0: "FALSE"})
    response = pd.DataFrame({"x": np.where(y, 1, np.nan if design == "PA" else 0)})
    return pd.concat(predictions), pd.DataFrame(scores), runs, response


def files(folder, design):
    tables = model("Poa.alpina", design)
    return [write(t, folder / f"{name}.csv") for t, name in zip(tables, "pery", strict=True)]


def compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("design", ["kfold", "repeated", "random", "PA"])
def test_predictions_score_as_the_validation_column(design, tmp_path):
    p, e, r, y = files(tmp_path, design)
    data = gs.read_predictions(p, runs=r, species=y)
    assert ("unit_fold" in data) == (design == "kfold")
    ladder = gs.score_predictions(
        data["prediction"], data["observed"], data.get("unit_fold"), metrics=["roc_auc", "brier"]
    )
    scores = gs.read_scores(e, runs=r)
    assert scores.attrs["metric"] == "roc_auc" and not scores["FAR"].attrs["greater_is_better"]
    np.testing.assert_allclose(ladder["roc_auc"], scores["roc_auc"])
    np.testing.assert_allclose(ladder["brier"], scores["FAR"])
    d = scores["roc_auc"].diff("arm").values
    for arguments in ([p, "--species", y], [e]):
        assert compare(*arguments, "--runs", r, "--csv", tmp_path / "o.csv").exit_code == 0
        se = pd.read_csv(tmp_path / "o.csv")["se"].item()
        assert se == pytest.approx(np.sqrt(d.var(ddof=1) * (1 / d.size + 1 / 3)), rel=1e-4)


def test_models_as_columns_and_runs_as_rows(tmp_path):
    p, _, r, y = files(tmp_path, "PA")
    long, _, runs, _ = model("Poa.alpina", "PA")
    wide = write(long.pivot(index="points", columns="full.name", values="pred"), tmp_path / "w.csv")
    runs = runs.assign(points=range(1, N + 1)).melt("points", value_name="calib.lines")
    runs[["PA", "run"]] = runs.pop("variable").str[1:].str.split("_", expand=True)
    other = gs.read_predictions(wide, runs=write(runs, tmp_path / "l.csv"), species=y)
    assert other.equals(gs.read_predictions(p, runs=r, species=y))


def test_each_species_has_its_own_runs(tmp_path):
    poa, carex = model("Poa.alpina", "kfold"), model("Carex", "kfold", 1)
    p, e = (write(pd.concat([poa[i], carex[i]]), tmp_path / f"{i}.csv") for i in (0, 1))
    y = write(pd.DataFrame({"Poa alpina": poa[3]["x"], "Carex": carex[3]["x"]}), tmp_path / "y.csv")
    first, second = write(poa[2], tmp_path / "a.csv"), write(carex[2], tmp_path / "b.csv")
    assert "SPECIES=FILE" in compare(p, "--species", y, "--runs", first).output
    runs = "--runs", f"Poa alpina={first}", "--runs", f"Carex={second}"
    report = "--report", tmp_path / "r.html"
    assert compare(p, "--species", y, *runs, *report, "--csv", tmp_path / "o.csv").exit_code == 0
    expected = gs.paired_contrast(gs.read_scores(e, held_out=0.25), "GLM", "RF", "folds")
    assert pd.read_csv(tmp_path / "o.csv")["se"].item() == pytest.approx(
        expected["se"].item(), 1e-4
    )


def test_what_is_lacking_or_does_not_fit_is_named(tmp_path):
    p, e, r, y = files(tmp_path, "random")
    long, scores, runs, response = model("Poa.alpina", "random")
    other = tmp_path / "other.csv"
    assert "--held-out 0.2" in compare(e).output
    assert "left out 2 allRun" in compare(e, "--held-out", 0.25).output
    assert "--runs" in compare(p).output
    assert "--species" in compare(p, "--runs", r).output
    assert "'calibration'" in compare(write(scores.assign(validation=None), other)).output
    assert "only allRun" in compare(write(scores[scores["run"] == "allRun"], other)).output
    assert "same model" in compare(p, "--runs", write(runs[:70], other), "--species", y).output
    assert "resp.var" in compare(p, "--runs", r, "--species", write(response[:70], other)).output
    failed = write(long[~long["full.name"].str.endswith("RUN2_RF")], other)
    assert "1 model(s) of 'RF'" in compare(failed, "--runs", r, "--species", y).output


def test_any_table_of_repeated_predictions_is_scored_by_fold(tmp_path):
    p, e, r, y = files(tmp_path, "repeated")
    data = gs.read_predictions(p, runs=r, species=y).drop_vars("held_out")
    data["fold"] = [f"Fold{i % 4}.Rep{i // 4}" for i in range(8)]
    data.to_dataframe().dropna().to_csv(tmp_path / "long.csv")
    assert compare(tmp_path / "long.csv", "--csv", tmp_path / "o.csv").exit_code == 0
    expected = gs.paired_contrast(gs.read_scores(e, runs=r), "GLM", "RF", "folds")["se"].item()
    assert pd.read_csv(tmp_path / "o.csv")["se"].item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("design", ["kfold", "random"])
def test_mcnemar_counts_the_held_out_points(design, tmp_path):
    p, _, r, y = files(tmp_path, design)
    command = ["mcnemar", p, "GLM", "RF", "--runs", r, "--species", y, "--threshold", "0.5"]
    assert CliRunner().invoke(main, [*command, "--csv", str(tmp_path / "o.csv")]).exit_code == 0
    counts = pd.read_csv(tmp_path / "o.csv")[["both_right", "only_a", "only_b", "both_wrong"]]
    assert counts.sum(axis=1).tolist() == ([N] if design == "kfold" else [N // 4] * 4)
