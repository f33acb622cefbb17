"""A run that the cluster tests interrupt. As a script: ADDRESS FOLDER."""

import os
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from distributed import Client
from helpers import MeanDifference, fit, small_study

FITS_BEFORE_HOLD = 12


def fits_logged(folder):
    log = Path(folder, "fits.log")
    return log.read_text().split() if log.exists() else []


@contextmanager
def held(folder):
    """Keep a run from getting past its first fits, so that it is unfinished however late a
    test gets to interrupt it."""
    Path(folder, "hold").touch()
    try:
        yield
    finally:
        Path(folder, "hold").unlink()


def is_held(folder):
    return Path(folder, "hold").exists() and len(fits_logged(folder)) > FITS_BEFORE_HOLD


class Logged(MeanDifference):
    """Notes each fit in a file, waits while held, and fails on a species with few presences."""

    def __init__(self, folder):
        self.folder = str(folder)

    def fit(self, x, y):
        with open(Path(self.folder, "fits.log"), "a") as log:
            print(os.getpid(), file=log)
        while is_held(self.folder):
            time.sleep(0.02)
        if y.mean() < 0.1:
            raise RuntimeError("too few for me")
        return super().fit(x, y)


def run(folder, **options):
    x, y = small_study(n_variables=8)
    y["sp3"] = np.arange(60) < 4
    return fit(x, y, {"m": Logged(folder)}, block_size=1, **options)


if __name__ == "__main__":
    from cluster_job import run  # so that workers know the learner under one name

    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit "ignore"
    with Client(sys.argv[1]):
        run(sys.argv[2], store=Path(sys.argv[2], "run.zarr"))
