"""PyUnfold on a case (.npz): `binned CASE ITERATIONS`, or `events CASE DATA.csv`, which bins events first."""

import json
import sys
import time

import numpy as np
import pandas as pd
from pyunfold import iterative_unfold


def unfold(case, data, iterations):
    cells, generated = case["cells"], case["generated"]
    efficiency = cells.sum(axis=0) / generated
    return iterative_unfold(
        data=data,
        data_err=np.sqrt(data),
        response=cells / generated,
        response_err=np.sqrt(cells) / generated,
        efficiencies=efficiency,
        efficiencies_err=efficiency / np.sqrt(generated),  # from which it takes the number generated
        ts_stopping=-1,
        max_iter=iterations,
    )


mode, case = sys.argv[1], dict(np.load(sys.argv[2]))
if mode == "events":
    chunks = pd.read_csv(sys.argv[3], usecols=["e1_mev", "e2_mev"], chunksize=1_000_000)
    data = sum(np.histogram((rows.e1_mev + rows.e2_mev).dropna(), case["edges"])[0] for rows in chunks)
else:
    data = case["data"]
start = time.perf_counter()
result = unfold(case, data.astype(float), int(sys.argv[3]) if mode == "binned" else 4)
values = {name: result[name].tolist() for name in ("unfolded", "stat_err", "sys_err")}
print(json.dumps(values | {"seconds": time.perf_counter() - start}))
