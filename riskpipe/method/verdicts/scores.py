"""Score tests of many terms at once. They are rough, and only choose which terms are worth a full fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from riskpipe.method.model.fitting import Model
from riskpipe.method.model.terms import Term


@dataclass(frozen=True)
class Scorer:
    terms: list[Term]
    x: np.ndarray  # every term's columns, centred, with 0 in the gaps
    starts: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, terms: list[Term], values: np.ndarray) -> Self:
        widths = np.array([len(term.contrasts) for term in terms], int)
        starts = widths.cumsum() - widths
        x = np.zeros((widths.sum(), len(values)), np.float32)
        for term, start, width in zip(terms, starts, widths, strict=True):
            columns = term.columns(values)
            seen = ~np.isnan(columns[0])
            np.subtract(
                columns, columns[:, seen].mean(axis=1)[:, None], out=x[start : start + width], where=seen
            )
        return cls(terms, x, starts, widths)

    def p_values(self, model: Model) -> dict[Term, float]:
        """For adding each term to the model."""
        residual, weight = model.dataset.response.residuals(model.linear_predictor)
        root = np.sqrt(np.maximum(weight, 1e-12 * weight.max()))
        basis, residual = np.linalg.qr((model.x * root).T)[0], residual / root
        residual -= basis @ (residual @ basis)
        products = (self.x @ (np.c_[residual, basis] * root[:, None]).astype(np.float32)).astype(float)
        score, explained, weight = products[:, 0], products[:, 1:], (root**2).astype(np.float32)
        total = (
            1.0001 * np.einsum("kn,kn,n->k", self.x, self.x, weight) + 1e-9 * weight.max()
        )  # slack for single precision
        variance = np.abs(total - (explained**2).sum(axis=1))
        statistics = (score**2 / variance)[self.starts]
        for i in np.flatnonzero(self.widths > 1):
            own = slice(self.starts[i], self.starts[i] + self.widths[i])
            information = (self.x[own] * weight) @ self.x[own].T - explained[own] @ explained[own].T
            np.fill_diagonal(information, variance[own])
            statistics[i] = score[own] @ np.linalg.solve(information, score[own])
        return dict(zip(self.terms, special.chdtrc(self.widths, np.abs(statistics)), strict=True))
