"""bssunfold's classical methods at their defaults, for a saved case and its relative noise. Prints JSON."""

import json
import logging
import sys
import time
import warnings

import bssunfold
import numpy as np

METHODS = ("mlem", "gravel", "maxed", "cvxpy", "louhi", "tikhonov_legendre")


def measure(method):
    """For each measurement, the seconds that it took and the χ² per reading that it reached."""
    unfold, seconds, chi2 = getattr(detector, f"unfold_{method}"), [], []
    for row in case["readings"][[0, *range(len(case["readings"]))]]:  # the first call compiles
        readings = dict(zip(detector.detector_names, row, strict=True))
        began = time.perf_counter()
        result = unfold(readings, initial_spectrum=case["start"] / detector.ln_steps)
        seconds.append(time.perf_counter() - began)
        refolded = case["matrix"] @ (result["spectrum"] * detector.ln_steps)
        chi2.append(float(np.mean(((refolded / row - 1) / float(sys.argv[2])) ** 2)))
    return {"seconds": seconds[1:], "chi2": chi2[1:]}


logging.disable()
warnings.simplefilter("ignore")
case = dict(np.load(sys.argv[1]))
detector = bssunfold.Detector(
    {"E_MeV": case["centres_mev"], **{f"d{i}": row for i, row in enumerate(case["matrix"])}}
)
print(json.dumps({method: measure(method) for method in METHODS}))
