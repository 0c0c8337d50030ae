import numpy as np

from unsmear.neutron.io.covariance import read_covariance


def test_pairs_may_have_their_columns_in_any_order_and_their_names_in_any_case(tmp_path):
    rows = ["covariance,other_detector,detector", "4,bare,BARE", "9,5in,5IN", "1.5,Bare,5in"]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    matrix = read_covariance(tmp_path / "pairs.csv").of_detectors(("bare", "5in"))
    np.testing.assert_allclose(matrix, [[4, 1.5], [1.5, 9]], rtol=1e-12)
