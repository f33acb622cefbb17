import subprocess
import sys


def test_importing_leaves_the_slow_libraries_alone():
    code = "import sys, grainstat; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "distributed", "sklearn", "zarr", "scipy.stats", "numba"} & set(
        loaded
    )


def test_scoring_and_saving_predictions_need_no_compiler(tmp_path):
    """numba would take over 100 MB of each worker, which stalls small ones."""
    code = """
import sys, pandas as pd, grainstat as gs
y, p = pd.DataFrame({"sp": [0, 1, 0, 1]}), pd.DataFrame({"sp": [0.2, 0.7, 0.6, 0.3]})
gs.save(gs.score_predictions({"a": p}, y, pd.Series([1, 1, 2, 2])), sys.argv[1])
print(*sys.modules)
"""
    command = [sys.executable, "-c", code, tmp_path / "ladder.zarr"]
    assert "numba" not in subprocess.check_output(command, text=True).split()
