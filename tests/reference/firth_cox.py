"""Writes firth_cox.json, what firthmodels 0.8.2 computes from survival.csv. Run it in this folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from firthmodels import FirthCoxPH

data = pd.read_csv("survival.csv")
rare = (data.y == 0) & (data.index % 20 == 0)  # no exposed case
time = data.time + data.index / 1000  # firthmodels has Breslow's ties, so there are none
fit = FirthCoxPH(backend="numpy", max_iter=500, gtol=1e-9, xtol=1e-9)
fit.fit(np.c_[data.a, data.b, data.c, rare], (data.y.to_numpy() == 1, time.to_numpy())).lrt()
limits = fit.conf_int(method="pl", max_iter=500, tol=1e-9)
numbers = {"beta": fit.coef_.tolist(), "p": fit.lrt_pvalues_.tolist(), "limits": limits.tolist()}
Path("firth_cox.json").write_text(json.dumps(numbers) + "\n")
