import numpy as np
import pytest

from unsmear.events.algebra import dense
from unsmear.events.axis import Axis
from unsmear.events.model.counting import binned_events
from unsmear.events.model.generated import Generated
from unsmear.events.model.support import Support


@pytest.mark.parametrize("bins", [30, 1100], ids=["dense", "sparse"])
def test_events_are_counted_as_numpy_counts_them(bins):
    rng, edges = np.random.default_rng(0), np.linspace(0, 1, bins + 1).astype(np.float32).astype(float)
    truth = rng.uniform(-0.1, 1.1, 200_000).astype(np.float32)
    seen, weights = rng.normal(truth, 0.05).astype(np.float32), rng.normal(1, 1, len(truth))
    parts = [
        (truth[at, None], seen[at, None], weights[at])
        for at in np.split(np.arange(len(truth)), [150_000, 150_000])
    ]
    sums, squares, offsets = binned_events(parts, [edges], [Axis(edges)], True)

    def counted(values):
        return np.histogram2d(seen, truth, [edges, edges], weights=values)[0]

    np.testing.assert_allclose(dense(sums), counted(weights), atol=1e-9)
    np.testing.assert_allclose(squares, counted(weights**2).sum(axis=0))
    within = np.interp(truth, edges, np.arange(bins + 1)) % 1 - 0.5
    np.testing.assert_allclose(dense(offsets[0]) * counted(None), counted(within), atol=1e-6)


@pytest.mark.parametrize("alike", [True, False])
def test_generated_particles_are_counted_as_numpy_counts_them(alike):
    rng, edges = np.random.default_rng(1), np.array([-np.inf, 2, 3, 7])
    values = rng.integers(0, 10, 5000).astype(np.float32)  # many lie on an edge
    weights = np.full(5000, 0.5) if alike else rng.random(5000)
    generated = Generated.from_rows(values[:, None], weights)
    for power in (1, 2):
        expected = np.histogram(values, edges, weights=weights**power)[0]
        np.testing.assert_allclose(generated.counts([edges], power), expected)
    assert len(generated.within(0, 3, 7).weights) == ((values >= 3) & (values <= 7)).sum()


def test_the_support_follows_the_line_through_the_medians():
    rng = np.random.default_rng(2)
    values = rng.uniform(1, 9, 60_000)
    measured = np.column_stack([rng.normal(np.sqrt(values), 0.02 * values), rng.normal(1 / values, 0.05)])
    support = Support.around(measured, values, (1, 9))
    values, measured = values + rng.normal(0, 0.3, len(values)), measured * rng.normal(1, 0.2, measured.shape)

    middles = (support.edges[1:] + support.edges[:-1]) / 2
    residuals = measured - np.column_stack([np.interp(values, middles, each) for each in support.medians.T])
    slices = np.digitize(values, support.edges[1:-1])
    expected = ((residuals >= support.lowest[slices]) & (residuals <= support.highest[slices])).all(axis=1)
    expected &= (values >= support.edges[0]) & (values < support.edges[-1])
    assert 0.3 < expected.mean() < 0.9
    np.testing.assert_equal(support.holds(measured, values), expected)
