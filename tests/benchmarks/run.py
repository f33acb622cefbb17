"""Every benchmark: python tests/benchmarks/run.py [PART ...]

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
    "where": where.main,
    "peers": peers.main,
    "loggers": loggers.main,
    "lookback": lookback.main,
    "occlusion": occlusion.main,
    "networks": networks.main,
    "maps": maps.main,
    "scaling": scaling.main,
    "reference": lambda: [scaling.reference(width) for width in ("pooled", "corrected")],
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or PARTS:
            print(f"\n## {name}\n", flush=True)
            PARTS[name]()
