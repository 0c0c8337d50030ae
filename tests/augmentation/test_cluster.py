import joblib
import pytest

from unsmear.api.training import train
from unsmear.api.tuning import tune

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_what_the_local_cores_give():
    def results(scheduler):
        options = {"response": "ptb", "count": 100, "scheduler": scheduler}
        model = train("dense", generator="gauss2", epochs=3, ensemble=2, **options)
        return model.digest(), [trial.score for trial in tune("psa", trials=4, **options).trials]

    with joblib.parallel_config(backend="loky"):
        local = results(None)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert results(cluster.scheduler_address) == local
        assert cluster.scheduler.n_tasks >= 2 + 4 * 4
