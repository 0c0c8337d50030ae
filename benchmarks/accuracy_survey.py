"""How often the intervals of a calibration, of a meter's correction factor and of a total dose hold."""

import numpy as np
from measure import table
from sections import HERE, REFERENCE, section, sized

import unsmear
from unsmear.neutron import tables
from unsmear.neutron.readings import NamedColumn

CHOSEN_ON = """The calibration's fit over distance was designed in sight of its simulation; correction
factors and totals have no fitted settings."""

PTB = unsmear.read_response("ptb")
INCHES = {"0in": 0, "3in": 3, "5in": 5, "8in": 8, "10in": 10, "12in": 12}
SIX = PTB.keep(PTB.rows_of(INCHES))
COUNTING_S = 600
UNEVEN = np.linspace(0.5, 1.5, 6)  # fast neutrons come from the floor nearby, slow ones from all around
CERTIFICATE = unsmear.Certificate(2.1e7, "2024-03-01", anisotropy=1.02)


def readings(rates, seconds, **fields):
    names = tuple(map(str, range(len(rates))))
    return unsmear.Readings(
        names, SIX.detectors, rates, np.sqrt(np.maximum(rates, 1 / seconds) / seconds), "s", **fields
    )


def simulated_calibration(random, distances_cm, cone, near_walls):
    """Each thing that a laboratory does not know is drawn. Returns the true factors and the calibration."""
    factors = 1.1 * random.lognormal(0, 0.08, len(INCHES))
    emitted = 2.1e7 * random.lognormal(0, 0.015) * 1.02 * random.lognormal(0, 0.005)
    emitted *= 0.5 ** (976 / 365.25 / random.normal(2.647, 0.0026))
    true_cm = np.array(distances_cm)[:, None] + random.normal(0, 0.2)
    air_per_cm = 1055e-7 * random.normal(1, 0.05)
    free = emitted / (4 * np.pi * true_cm**2) * unsmear.fold("cf252", SIX).readings[0]
    near = 1 + random.normal(0.5, 0.1) * (1.27 * np.array(list(INCHES.values())) / 2 / true_cm) ** 2
    rooms = unsmear.fold("workplace", SIX).readings
    room = emitted * random.uniform(3e-7, 1.5e-6) * rooms[random.integers(len(rooms))]
    scattered = free * air_per_cm * random.normal(2, 1) * true_cm + room * (1 + near_walls * 60 / true_cm)
    total = free * near * np.exp(-air_per_cm * true_cm) + scattered

    def count(rates):
        counts = random.poisson(COUNTING_S * factors * rates * random.normal(1, 0.01, rates.shape))
        column = NamedColumn("distance", "cm", np.array(distances_cm, float))
        return readings(counts / COUNTING_S, COUNTING_S, carried=(column,))

    how = unsmear.Irradiation(date="2026-11-02", shadow_cone=count(scattered) if cone else None)
    keywords = {"certificate": CERTIFICATE, "irradiation": how, "per_detector": True}
    return factors, unsmear.calibrate(count(total), SIX, source="cf252", **keywords)


@section(uses=("neutron/calibration",), quick=True)
def calibration():
    layouts = {
        "A shadow cone at 150 cm": ([150], True, True),
        "Three distances, 60 to 200 cm; even room scatter": ([60, 110, 200], False, False),
        "Three distances; room scatter that rises near the source": ([60, 110, 200], False, True),
        "Three distances; a rise that differs from sphere to sphere": ([60, 110, 200], False, UNEVEN),
        "Eight distances, 40 to 250 cm; the same room": (np.geomspace(40, 250, 8).round(), False, UNEVEN),
    }
    rows, draws = [], sized(1000, 150)
    for name, layout in layouts.items():
        random, hits, widths = np.random.default_rng(0), [], []
        for _ in range(draws):
            factors, found = simulated_calibration(random, *layout)
            low, high = found.factors.interval()
            hits.append((low < factors) & (factors < high))
            widths.append(np.sqrt(found.covariance[3, 3]))
        rows.append([name, *(f"{share:.1%}" for share in np.mean(hits, axis=0)), f"{np.median(widths):.1%}"])
    return f"""### Calibration

How often each factor's 95% interval holds the truth, in {draws:,} simulated calibrations of six spheres with
a ²⁵²Cf source that has decayed for 2.7 years. Each draws the spheres' factors (8% apart), the errors of the
certificate and of the distance, the air, the room's spectrum and strength, and the counts. The source hardly
reaches the bare counter, which gets the mean of the others.

{table(["Scatter is taken out by", *INCHES, "σ of 8in"], rows)}
"""


def meter_curves():
    """A moderator that the unfolding does not use, and sketches of two dosemeters."""
    points_mev = np.array([1e-9, 4e-7, 1e-5, 1e-2, 0.1, 1, 5, 20, 1000])
    return {
        "Rem meter (a 9.5 in sphere)": (
            unsmear.Curve("m", PTB.grid, PTB.matrix_cm2[PTB.rows_of(["9.5in"])[0]], "counts"),
            "H*(10)",
        ),
        "Albedo dosemeter": (
            unsmear.Curve.through("m", points_mev, np.array([1, 6, 10, 6, 4.5, 2, 0.7, 0.2, 0.1])),
            "Hp(10)",
        ),
        "Track dosemeter": (
            unsmear.Curve.through("m", points_mev, np.array([0, 0, 0, 0, 0.05, 1, 1.3, 0.9, 0.4])),
            "Hp(10)",
        ),
    }


def meter_rows(path):
    fields, random, repeats = unsmear.read_spectra(path), np.random.default_rng(0), sized(20, 2)
    ambe = unsmear.read_spectra("ambe")
    exact = np.tile(SIX.fold(fields), (repeats, 1))
    measured = exact * random.normal(1, 0.03, exact.shape) * random.lognormal(0, 0.03, (len(exact), 1))
    # Beyond its table the response folds nothing, so such fields would read too low.
    inside = fields.fluence @ fields.grid.share_between(1e-30, 25.1) > 0.99 * fields.fluence.sum(axis=1)
    rows = []
    for name, (curve, quantity) in meter_curves().items():
        dose = tables.dose_table("h10" if quantity == "H*(10)" else "hp10")[0]
        scale = (ambe.fluence @ dose.on(ambe.grid)) / (ambe.fluence @ curve.on(ambe.grid))
        reads = np.tile(fields.fluence @ curve.on(fields.grid) * scale, repeats)
        truth = np.tile(fields.fluence @ dose.on(fields.grid), repeats) / reads
        meters = [
            unsmear.Meter("read", quantity, reads * random.lognormal(0, 0.05, len(reads)), "pSv"),
            unsmear.Meter("curve", quantity, curve=curve, source="ambe", uncertainty=0),
        ]
        result = unsmear.unfold(measured, SIX, calibration=1, meters=meters)
        used, cells = np.tile(inside, repeats), []
        for meter in meters:
            factor = result.quantity(f"{meter.name} correction factor")
            low, high = factor.interval()
            cells += [
                ((low < truth) & (truth < high))[used].mean(),
                np.median(abs(factor.value / truth - 1)[used]),
            ]
        rows.append(
            [name, f"{truth[used].min():.2g} to {truth[used].max():.2g}", *(f"{cell:.1%}" for cell in cells)]
        )
    header = [
        "Meter",
        "True factors",
        "From its reading: covered",
        "median error",
        "From its curve: covered",
        "median error",
    ]
    return int(inside.sum()), table(header, rows)


@section(uses=("neutron",), quick=True)
def meters():
    count, rows = meter_rows(HERE / "fields/set_aside.csv")
    return f"""### Correction factors of meters

Meters calibrated with Am-Be, in the {count} set-aside Geant4 fields that end below 25 MeV. Six spheres have
3% noise and a 3% calibration error, and the source is not told. A meter's reading has 5% noise; its curve is
exact, and stated to be.

{rows}
"""


@section(uses=("neutron",), needs=("fields/published.csv",))
def meters_in_published_fields():
    count, rows = meter_rows(REFERENCE / "fields/published.csv")
    return f"""### Correction factors in published fields

The same in {count} spectra of reactors, fusion devices, keV beams and measured 14 MeV leakage.

{rows}
"""


@section(uses=("neutron",), quick=True)
def totals():
    fields = unsmear.read_spectra(HERE / "fields/set_aside.csv").normalised_on(PTB.grid)
    folded, doses = SIX.fold(fields), fields.fluence @ tables.h10_psv_cm2(PTB.grid)
    points, rows = sized(200, 30), []
    for fluence in (10, 300, 30_000):
        random, hits, naive = np.random.default_rng(0), [], []
        for response, dose in zip(
            np.tile(folded, (sized(3, 1), 1)), np.tile(doses, sized(3, 1)), strict=True
        ):
            course = fluence * random.lognormal(0, 0.2, (points, 1))
            counts = random.poisson(course * response * random.normal(1, 0.03, 6) * random.lognormal(0, 0.03))
            times = {"elapsed_s": 900.0 * np.arange(points), "durations_s": np.full(points, 900.0)}
            result = unsmear.unfold(readings(counts / 900, 900, **times), SIX, calibration=1)
            total, each = result.total(), result.dose()
            truth, used = dose * course[~result.unusable].sum(), ~result.unusable
            hits.append(total.interval()[0] < truth < total.interval()[1])
            reach = 900 * np.linalg.norm((np.array(each.interval()) - each.value)[:, used], axis=1)
            naive.append(-reach[0] < truth - total.value < reach[1])
        rows.append(
            [f"{fluence * folded.max(axis=1).mean():,.0f}", f"{np.mean(hits):.0%}", f"{np.mean(naive):.0%}"]
        )
    return f"""### The total dose of a time series

How often the 95% interval holds the truth, for series of {points} points in the set-aside Geant4 fields, with
six spheres. Each sphere is 3% off, and all are 3% off together, throughout a series.

{table(["Highest counts at a point", "Covered", "If all errors averaged out"], rows)}
"""
