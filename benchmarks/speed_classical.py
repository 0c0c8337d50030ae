"""The time that each classical method takes to the χ² that bssunfold's defaults reach."""

import tempfile
from functools import partial

import numpy as np
from measure import best_seconds, run_peer, table
from sections import section, sized
from speed import NOISE, PTB, measurements, peer_file

import unsmear

CHOSEN_ON = (
    "The classical methods' steps and intervals were chosen on the library, `validation` and `held_out`."
)
OURS = {"cvxpy": "tikhonov", "louhi": "tikhonov", "tikhonov_legendre": "tikhonov"}  # others share a name


def our_round(method, readings, batch, targets):
    """Seconds for one measurement and for each of a batch, and the χ² per reading of the former."""
    unfold = partial(unsmear.unfold, response=PTB, method=method, uncertainty=NOISE)
    middle = float(np.median(targets))
    calls = [partial(unfold, row, chi2_target=own) for row, own in zip(readings, targets, strict=True)]
    return (
        np.median([best_seconds(call, 1) for call in calls]),
        best_seconds(partial(unfold, batch, chi2_target=middle), 1) / len(batch),
        np.median([call().outcome.chi2[0] for call in calls]) / len(PTB.detectors),
    )


@section(uses=("neutron",), peers=("bssunfold",))
def to_the_peers_chi2():
    readings, batch = measurements(sized(24, 6)), measurements(sized(5000, 600))
    ours, theirs = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(sized(3, 1)):  # a machine's speed wanders, so the two take turns
            peer = run_peer("bonner_classical.py", peer_file(folder, readings), NOISE)[0]
            for method, run in peer.items():
                theirs.setdefault(method, []).append([np.median(run["seconds"]), np.median(run["chi2"])])
                ours.setdefault(method, []).append(
                    our_round(OURS.get(method, method), readings, batch, np.minimum(run["chi2"], 1e9))
                )
    rows = []
    for method in ours:
        (one, each, chi2), (peer, peer_chi2) = np.min(ours[method], 0), np.min(theirs[method], 0)
        times = [f"{1e3 * one:.2f}", f"{1e3 * each:.3f}", f"{1e3 * peer:.2f}"]
        rows.append(
            [
                OURS.get(method, method),
                method,
                *times,
                f"{peer / one:.1f}× / {peer / each:.0f}×",
                f"{chi2:.3g} / {peer_chi2:.3g}",
            ]
        )
    header = [
        "Method",
        "bssunfold's",
        "One, ms",
        f"Each of {len(batch):,}, ms",
        "bssunfold, ms",
        "Times faster",
    ]
    return (
        "### Classical methods in Python\n\n15 spheres, the held-out fields, medians. Each measurement runs "
        "to the χ² that bssunfold's defaults reach for it, and a batch to the median of those. Ours includes "
        "the intervals and flags, which take most of the time of MLEM and GRAVEL; bssunfold runs with Numba, "
        "without errors, and has no batch call. Three of its methods are like Tikhonov's. `cvxpy` and "
        "`louhi` keep the spectrum positive, as ours does. `tikhonov_legendre` is one linear solve, and fits "
        "these readings worse than our starting spectrum does, so there ours only adds intervals and "
        "flags.\n\n" + table([*header, "χ² per reading, ours / bssunfold's"], rows)
    )
