from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2

from unsmear.common.statistics import is_unlikely


@settings(derandomize=True, deadline=None)
@given(st.floats(1, 1e5), st.floats(-14, -0.01), st.sampled_from([0.003, 1e-6]))
def test_a_chi2_is_unlikely_where_its_tail_is_under_the_level(dof, log_tail, level):
    value = chi2.isf(10**log_tail, dof)
    assert is_unlikely(value, dof, level) == (chi2.sf(value, dof) < level)
