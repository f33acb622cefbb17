"""How a fit went. These numbers are stored in ladders, so they never change."""

OK, TOO_RARE, NOT_CONVERGED, FAILED = 0, 1, 2, 3
