"""Every benchmark: python tests/benchmarks/run.py [fitting] [peers] [scaling] [reference]

Needs the `dev` extra, R with glmnet, 20 GB of disk and an otherwise idle machine.
"""

import sys

import fitting
import peers
import scaling
import scipy.linalg  # noqa: F401  (loaded so that its BLAS is limited too)
from threadpoolctl import threadpool_limits

PARTS = {
    "fitting": fitting.main,
    "peers": peers.main,
    "scaling": scaling.main,
    "reference": lambda: [scaling.reference(width) for width in ("pooled", "corrected")],
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or PARTS:
            print(f"\n## {name}\n", flush=True)
            PARTS[name]()
