"""bssunfold on a case saved by the benchmarks. Arguments: a task, and the case's .npz. Prints JSON."""

import json
import logging
import sys
import time
import warnings

import bssunfold
import numpy as np

# Each method with the settings to try; the best on the test itself counts, which favours the peer.
SETTINGS = {
    "mlem": ("max_iterations", [30, 100, 300, 1000, 10_000]),
    "gravel": ("max_iterations", [30, 100, 300, 3000, 10_000]),
    "sandii": ("max_iterations", [30, 300, 3000]),
    "maxed": ("sigma_factor", [1, 2, 4, 8, 16]),
    "tikhonov_legendre": ("delta", [1e-4, 0.01, 0.3]),
    "louhi": ("smoothness", [0.01, 0.1, 0.3, 1, 3, 10, 100]),
    "cvxpy": ("regularization", [1e-4, 1e-3, 0.1, 1, 10]),
}


def accuracy():
    scores = {}
    for method, (option, values) in SETTINGS.items():
        # σ is tried in multiples of the true noise.
        for value in np.multiply(values, case["noise"]) if option == "sigma_factor" else values:
            options = {option: value} | ({"relative_uncertainty": case["noise"]} if method == "louhi" else {})
            spectra = np.array([unfold(method, row, **options)["spectrum"] for row in case["readings"]])
            spectra *= detector.ln_steps
            errors = abs(spectra @ case["h10"] / (case["truth"] @ case["h10"]) - 1)
            scores.setdefault(method, []).append([np.mean((spectra - case["truth"]) ** 2), errors.mean()])
    return scores


def seconds(method, **options):
    unfold(method, case["readings"][0], **options)
    times = []
    for row in case["readings"][: 8 if method == "maxed" or options.get("calculate_errors") else 60]:
        start = time.perf_counter()
        unfold(method, row, **options)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def default_speed():
    return {"mlem": seconds("mlem"), "mlem with errors": seconds("mlem", calculate_errors=True)}


def every():
    return sum(float(unfold("mlem", row)["spectrum"].sum()) for row in case["readings"])


def unfold(method, row, **options):
    readings = dict(zip(detector.detector_names, row, strict=True))
    return getattr(detector, f"unfold_{method}")(readings, initial_spectrum=start, **options)


logging.disable()
warnings.simplefilter("ignore")
case = dict(np.load(sys.argv[2]))
detector = bssunfold.Detector(
    {"E_MeV": case["centres_mev"], **{f"d{i}": row for i, row in enumerate(case["matrix"])}}
)
start = case["start"] / detector.ln_steps
print(json.dumps({"accuracy": accuracy, "speed": default_speed, "every": every}[sys.argv[1]]()))
