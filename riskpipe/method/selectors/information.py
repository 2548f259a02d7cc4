"""Rankings by mutual information between grouped variables."""

import numpy as np
from scipy import special

from riskpipe.method.ranking.redundancy import group_codes
from riskpipe.method.selectors.sample import Sample, Selection, ranked
from riskpipe.stats.metrics import quantile_groups

GROUPS = 5  # of a continuous outcome, and of what the forced variables predict
GREEDY_STEPS = 30  # of mRMR, at least; the rest then rank as they stand


def mutual_information(sample: Sample, rng: np.random.Generator) -> Selection:
    return ranked(sample, _relevance(sample, _codes(sample)), rng)


def mrmr(sample: Sample, rng: np.random.Generator) -> Selection:
    """Peng, Long and Ding's difference: relevance, less the mean information shared with those chosen."""
    codes = _codes(sample)
    relevance, shared = _relevance(sample, codes), np.zeros(len(codes))
    chosen: list[int] = []
    merit = relevance.copy()
    for _ in range(min(max(GREEDY_STEPS, sample.settings.compare.top), len(codes))):
        merit[chosen] = -np.inf
        chosen.append(int(merit.argmax()))
        shared += np.maximum(information(codes, codes[chosen[-1]]), 0)
        merit = relevance - shared / len(chosen)
    merit[chosen] = 100 + np.arange(len(chosen), 0, -1)
    return ranked(sample, merit, rng)


def information(codes: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between each row of `codes` and `other`, in nats a person, less Miller and Madow's bias.

    A gap (-1) tells nothing: its person counts in the denominator alone.
    """
    rows, columns = int(codes.max()) + 2, int(other.max()) + 2
    cell = (np.arange(len(codes))[:, None] * rows + codes + 1) * columns + (other + 1)
    counts = np.bincount(cell.ravel(), minlength=len(codes) * rows * columns)
    counts = counts.reshape(-1, rows, columns)[:, 1:, 1:]
    margins = counts.sum(axis=2), counts.sum(axis=1)
    total = special.xlogy(counts, counts).sum(axis=(1, 2))
    total += special.xlogy(people := margins[0].sum(axis=1), people)
    total -= sum(special.xlogy(margin, margin).sum(axis=1) for margin in margins)
    df = np.prod([np.maximum((margin > 0).sum(axis=1) - 1, 0) for margin in margins], axis=0)
    return (total - df / 2) / len(other)


def _codes(sample: Sample) -> np.ndarray:
    return group_codes(sample.dataset, sample.encoding, sample.candidates)


def _relevance(sample: Sample, codes: np.ndarray) -> np.ndarray:
    """Conditional on the forced variables, through groups of what they predict."""
    y, expected, total = sample.y, sample.expected, np.zeros(len(codes))
    stratum = quantile_groups(expected, GROUPS) if sample.forced else np.zeros(len(y), int)
    for each in np.unique(stratum):
        rows = stratum == each
        outcome = sample.loss.categories(y[rows], expected[rows], GROUPS)
        total += information(codes[:, rows], outcome) * rows.mean()
    return total
