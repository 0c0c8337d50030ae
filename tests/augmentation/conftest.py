import joblib
import pytest

from unsmear.neutron import tables


@pytest.fixture(scope="module", autouse=True)
def in_this_process():
    """Workers would each import JAX and compile again. test_cluster.py covers them."""
    with joblib.parallel_config(backend="sequential"):
        yield


@pytest.fixture(scope="session")
def ptb():
    return tables.built_in_response("ptb")


@pytest.fixture(scope="session")
def library():
    return tables.paper_side("library")
