import subprocess
import sys


def test_importing_leaves_the_slow_libraries_alone():
    code = "import sys, grainstat; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "distributed", "sklearn", "zarr", "scipy.stats"} & set(loaded)
