import ast
import subprocess
import sys
from pathlib import Path

import grainstat

LAYERS = """_version _errors _labels _align _response _kernels _features _folds _simulate _learners
_scoring _ladder _io _engine _inference _selection _report _cli""".split()  # noqa: SIM905
PACKAGE = Path(grainstat.__file__).parent


def test_imports_run_one_way_and_kernels_know_no_xarray():
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        if parts[0] not in LAYERS:
            continue
        text = path.read_text()
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                assert LAYERS.index(node.module.split(".")[0]) < LAYERS.index(parts[0]), path
        assert parts[0] != "_kernels" or not ("import xarray" in text or "import dask" in text)


def test_importing_leaves_the_slow_libraries_alone():
    code = "import sys, grainstat; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "distributed", "sklearn", "zarr", "scipy.stats"} & set(loaded)
