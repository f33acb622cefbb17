"""Every benchmark: python tests/benchmarks/run.py [PART ...]

With --list it names the parts.
Needs the `compare` extra, R with glmnet, 20 GB of disk and an otherwise idle machine.
"""

import sys

import fitting
import loggers
import lookback
import maps
import networks
import occlusion
import peers
import scaling
import scipy.linalg  # noqa: F401  (loaded so that its BLAS is limited too)
import where
from threadpoolctl import threadpool_limits

PARTS = {
    "fitting": fitting.main,
    "other-solvers": fitting.others,
    "first-fit": fitting.first_fit,
    "where": where.main,
    "peers": peers.main,
    "loggers": loggers.main,
    "lookback": lookback.main,
    "occlusion": occlusion.main,
    "networks": networks.main,
    "maps": maps.main,
    "two-workers": scaling.two_workers,
    "large-study": scaling.ten_thousand_plots,
    "task-costs": scaling.costs,
    "larger-than-memory": scaling.larger_than_memory,
    "reference": lambda: [scaling.reference(width) for width in ("pooled", "corrected")],
}

if __name__ == "__main__":
    if set(sys.argv[1:]) - set(PARTS):  # now, not after an hour of the others
        print("The parts are:", ", ".join(PARTS))
        sys.exit(sys.argv[1:] != ["--list"])
    with threadpool_limits(1):
        for name in sys.argv[1:] or PARTS:
            print(f"\n## {name}\n", flush=True)
            PARTS[name]()
