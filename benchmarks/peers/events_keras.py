"""The paper's network in Keras, on EVENTS.npz: seconds an epoch, at its defaults and at a batch size."""

import json
import sys
import time
from itertools import pairwise

import keras
import numpy as np


def epoch_seconds(inputs, truth, batch_size=None, **compile_options):
    layers = [keras.Input((2,)), keras.layers.Dense(24, activation="relu"), keras.layers.Dense(1)]
    model, times = keras.Sequential(layers), []
    model.compile("adam", "mse", **compile_options)
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: times.append(time.perf_counter()))
    epochs = 3 if batch_size is None else 6
    history = model.fit(inputs, truth, batch_size, epochs, 0, [clock], validation_split=0.2).history
    return {"seconds": min(b - a for a, b in pairwise(times)), "r2": 1 - min(history["val_loss"])}


events, batch_size = np.load(sys.argv[1]), int(sys.argv[2])
data = [
    (values - values.mean(axis=0)) / values.std(axis=0) for values in (events["measured"], events["truth"])
]
runs = {
    "defaults": epoch_seconds(*data),
    "equal": epoch_seconds(*data, batch_size),
    "tuned": epoch_seconds(*data, batch_size, steps_per_execution=128, jit_compile=True),
}
print(json.dumps(runs))
