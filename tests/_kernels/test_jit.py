import os
import subprocess
import sys

import pytest
from helpers import TESTS

CALLER = """
from grainstat._kernels.jit import kernel
from .callee import step

@kernel
def twice(x):
    return step(step(x))
"""
CALLEE = """
from grainstat._kernels.jit import helper

@helper
def step(x):
    return x + {}
"""
# Says that it is ready, waits for a line, then prints the answer and whether it had to compile.
PROGRAM = """
import sys, types
for name in ("grainstat", "grainstat._kernels"):  # spares the import of the whole package
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [sys.argv[1] + "/" + name.replace(".", "/")]
import numba
from parts.caller import twice
numba.njit(lambda: 0)()
print(flush=True)
sys.stdin.readline()
print(twice(0), sum(twice.dispatcher.stats.cache_misses.values()))
"""


@pytest.fixture
def parts(tmp_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def run_together(parts, n_processes, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", PROGRAM, TESTS.parent]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    running = [
        subprocess.Popen(command, cwd=parts.parent, env=inherited | environment, **options)
        for _ in range(n_processes)
    ]
    for process in running:
        process.stdout.readline()
    for process in running:
        print(file=process.stdin, flush=True)
    return sorted(process.communicate()[0].strip() for process in running)


def test_one_process_compiles_for_all_until_a_file_that_it_calls_is_edited(parts):
    assert run_together(parts, 2) == ["2 0", "2 1"]
    (parts / "callee.py").write_text(CALLEE.format(3))
    assert run_together(parts, 1) == ["6 1"]


def test_kernels_run_where_nothing_can_be_written(parts):
    blocked = parts / "__pycache__"
    blocked.write_text("a file, so that not even root can make a folder here")
    assert run_together(parts, 1, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["2 1"]
    assert not list(parts.parent.rglob("*.nbi"))
