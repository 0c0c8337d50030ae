"""Code that is there for speed alone, timed beside the plain way to do the same."""

import sys
import tempfile
import time
from unittest import mock

import numpy as np
from measure import run_process, table
from sections import section
from speed import PTB, measurements, readings_file

import unsmear
from unsmear.events.simulation import stopping


def cpu_seconds(function, repeats=5):
    function()
    stamps = [time.process_time()]
    for _ in range(repeats):
        function()
        stamps.append(time.process_time())
    return np.diff(stamps).min()


def dropout():
    import jax

    from unsmear.neutron.methods.dense import training

    def by_jax(rate, seeds, values):
        kept = jax.random.bernoulli(jax.random.key(next(seeds)), 1 - rate, values.shape)
        return jax.numpy.where(kept, values / (1 - rate), 0)

    def seconds():
        jax.clear_caches()
        return cpu_seconds(lambda: unsmear.train("dense", response=PTB, generator="psa", epochs=20), 3)

    with mock.patch.object(training, "_dropped", by_jax):
        plain = seconds()
    return plain, seconds()


def garbage_collection():
    with tempfile.TemporaryDirectory() as folder:
        readings = readings_file(folder, measurements(1))
        arguments = ("unfold", readings, "--response", "ptb", "--out", f"{folder}/out", "--overwrite")
        programs = [f"from unsmear.cli.main import {name}; {name}()" for name in ("main", "console_script")]
        rounds = [
            [run_process(sys.executable, "-c", program, *arguments).cpu_seconds for program in programs]
            for _ in range(7)
        ]
    return np.min(rounds, axis=0)


def range_lookup():
    class Searched:
        def __init__(self, x, y):
            self.ln_x, self.ln_y = np.log(x), np.log(y)

        def __call__(self, x):
            return np.exp(np.interp(np.log(np.maximum(x, 1e-30)), self.ln_x, self.ln_y))

    def seconds():
        stopping.stopping.cache_clear()
        protons = unsmear.events.experiment("proton", (2, 20))
        return cpu_seconds(lambda: unsmear.events.simulate(protons, 200_000))

    with mock.patch.object(stopping._RootTable, "through", Searched):
        plain = seconds()
    return plain, seconds()


def kept_memory():
    def seconds(setting):
        program = f"""
import time, timeit, numpy as np, unsmear
from unsmear.neutron import solving
{setting}
rows = np.tile(unsmear.fold("iaea", "ptb").readings, (4, 1))
work = lambda: unsmear.unfold(rows, "ptb", method="mlem")
print(min(timeit.repeat(work, timer=time.process_time, number=1)))
"""
        return float(run_process(sys.executable, "-c", program).output)

    return seconds("solving._KEPT_BYTES = 1"), seconds("")


@section(quick=True)
def gains():
    tricks = [
        ("Dropout by a hash, for JAX's generator", "A dense network, 20 epochs", dropout),
        ("Rare garbage collection, none at exit", "`unsmear unfold`, one measurement", garbage_collection),
        ("Ranges from an even table, for `np.interp`", "Simulating 200,000 protons", range_lookup),
        ("Memory kept from chunk to chunk", "MLEM, 1,004 measurements", kept_memory),
    ]
    rows = []
    for name, work, measure in tricks:
        plain, tricked = measure()
        rows.append([name, work, f"{plain:.3f}", f"{tricked:.3f}", f"{plain / tricked:.2f}×"])
    header = ["Trick", "Work", "Without, s", "With, s", "Gain"]
    return f"### In training, starting, simulating and batches\n\nProcessor time.\n\n{table(header, rows)}"
