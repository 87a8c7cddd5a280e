#!/usr/bin/env python3
"""Compares `qosd fit` with extra trees, LightGBM and Cubist on generated tables of many shapes.

Usage: shapes.py QOSD [ROWS...]
Needs scikit-learn, lightgbm and pandas, and beside this Python an Rscript with Cubist.
Prints the RMSE against the noiseless function on 600 new rows, as the mean of three tables.
"""
import io
import pathlib
import subprocess
import sys
import tempfile

import lightgbm
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

CUBIST = """suppressMessages(library(Cubist)); a <- commandArgs(TRUE)
train <- read.csv(a[1]); n <- ncol(train)
cat(predict(cubist(train[-n], train[[n]], committees = 20), read.csv(a[2])))
"""


def friedman(x):
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def shapes(random, n):
    """Yields a name, the columns, the function's values and the noise."""
    x, z, noise = random.random((20, n)), random.normal(size=(20, n)), random.normal(size=n)
    yield "smooth", x[:5], friedman(x), 0.3 * noise
    yield "20 columns, 15 irrelevant", x, friedman(x), noise
    yield "noisy", x[:8], friedman(x), 5 * noise
    yield "heavy tails", x[:6], friedman(x), 1.5 * random.standard_t(2, n)
    yield "steps", x[:6], 5 * (x[0] > 0.4) + 3 * (x[1] > 0.7) * (x[2] > 0.3) + np.floor(4 * x[3]) - 4, 0.2 * noise
    yield "planes with jumps", x[:5], np.where(x[0] > 0.5, 4 * x[1] - 2 * x[2], 3 + 5 * x[3] * (x[1] > 0.3)), 0.1 * noise
    yield "linear, 20 columns", z, np.linspace(-1, 1, 20) @ z, noise
    yield "additive waves", x[:12], np.sin(9 * x[:4]).sum(0) + 3 * abs(x[4:8] - 0.5).sum(0), 0.2 * noise
    e = np.exp(z[:6])
    f = e[0] ** 0.7 * e[1] ** -0.5 * (1 + e[2]) ** 0.5
    yield "power law", e, f, f * (np.exp(0.3 * noise - 0.045) - 1)
    q = np.array([900 * x[0], random.integers(1, 9, n), random.choice([5, 10, 20, 50], n), x[1], x[2]])
    f = q[2] / (1 - np.minimum(q[0] * q[2] / q[1] / 4000, 0.95))
    yield "saturating queue", q, f, 0.08 * f * noise
    b = np.round(x[:14])
    f = 20 + 8 * b[0] + 15 * b[1] * b[2] + 30 * b[3] * b[4] * (1 - b[5]) + 2 * b[6:10].sum(0)
    yield "14 switches", b, f, 0.03 * f * noise


def predictions(qosd, train, test):
    with tempfile.TemporaryDirectory() as d:
        files = [f"{d}/train.csv", f"{d}/test.csv"]
        train.to_csv(files[0], index=False)
        test.to_csv(files[1], index=False)
        ours = subprocess.run([qosd, "fit", files[0], "--target", "y", "--predict", files[1]], capture_output=True, text=True, check=True)
        cubist = subprocess.check_output([pathlib.Path(sys.executable).with_name("Rscript"), "-", *files], input=CUBIST, text=True)
    x, y = train.drop(columns="y"), train["y"]
    return {
        "auto": pd.read_csv(io.StringIO(ours.stdout))["prediction"].to_numpy(),
        "Cubist": np.array(cubist.split(), dtype=float),
        "extra trees": ExtraTreesRegressor(100, random_state=0).fit(x, y).predict(test),
        "LightGBM": lightgbm.LGBMRegressor(min_child_samples=8, n_jobs=1, verbose=-1).fit(x, y).predict(test),
    }


def main(qosd, *sizes):
    for rows in map(int, sizes or [400]):
        errors = []
        for seed in range(3):
            for name, x, f, noise in shapes(np.random.default_rng(seed), rows + 600):
                table = pd.DataFrame(x.T).add_prefix("x")
                answers = predictions(qosd, table.assign(y=f + noise)[:rows], table[rows:])
                errors.append({"shape": name} | {k: np.sqrt(np.mean((p - f[rows:]) ** 2)) for k, p in answers.items()})
        result = pd.DataFrame(errors).groupby("shape", sort=False).mean()
        result["auto / best peer"] = result["auto"] / result.drop(columns="auto").min(axis=1)
        print(f"{rows} rows", result.to_string(float_format="%.3g"), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
