"""Epochs of the paper's dense network in Keras, as it comes and with each of its options for speed."""

import json
import sys
import time

import keras
import numpy as np

EPOCHS = 20
MODES = {
    "as it comes": {},
    "steps_per_execution=22": {"steps_per_execution": 22},
    "steps_per_execution=22, jit_compile": {"steps_per_execution": 22, "jit_compile": True},
}


def epoch_times(readings, spectra, options):
    """The median wall and CPU time of an epoch, in seconds, without the first two, which compile."""
    layers = [keras.Input(readings.shape[1:])]
    for width in (250, 300):
        layers += [keras.layers.Dense(width), keras.layers.LeakyReLU(0.5), keras.layers.Dropout(0.03)]
    model = keras.Sequential([*layers, keras.layers.Dense(spectra.shape[1])])
    model.compile(keras.optimizers.Adam(1e-3), "mse", **options)
    stamps = []
    clock = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: stamps.append((time.perf_counter(), time.process_time()))
    )
    model.fit(readings, spectra, 128, EPOCHS, verbose=0, validation_split=0.1, callbacks=[clock])
    return np.median(np.diff(stamps[1:], axis=0), axis=0).tolist()


data = np.load(sys.argv[1])
times = {mode: epoch_times(data["readings"], data["spectra"], options) for mode, options in MODES.items()}
print(json.dumps({"version": keras.__version__, "times": times}))
