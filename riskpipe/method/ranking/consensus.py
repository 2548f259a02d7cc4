"""The Borda count over the rankings, and the shortlist."""

from dataclasses import dataclass

import numpy as np

from riskpipe.method.ranking.importance import Importance
from riskpipe.stats.metrics import placements


@dataclass(frozen=True)
class Consensus:
    """Positions are among the candidates, and rank 1 is the best."""

    ranks: dict[str, np.ndarray]  # by voter; ties share their mean rank
    borda_rank: np.ndarray
    shortlist: list[int]


def ranks(evidence: np.ndarray) -> np.ndarray:
    return np.round(placements(-evidence, -evidence) * len(evidence) + 0.5, 1)


def tree_evidence(alone: Importance, together: Importance, block: np.ndarray, unanimous: bool) -> np.ndarray:
    """A candidate's mean importance in the three models or, to be `unanimous`, its worst rank among them.

    The member that leads a block is credited with the whole block's importance where that is greater.
    """
    credited = []
    for own, whole in zip(alone.mean, together.mean, strict=True):
        leading = np.full(len(whole), -np.inf)
        np.maximum.at(leading, block, own)
        credited.append(np.where(own == leading[block], np.maximum(own, whole[block]), own))
    mean = np.mean(credited, axis=0)
    if not unanimous:
        return mean
    return -np.max([ranks(each) for each in credited], axis=0) - ranks(mean) / (len(mean) + 1)


def consensus(
    votes: dict[str, np.ndarray],
    depth: float,
    tiebreak: np.ndarray,
    eligible: np.ndarray,
    block: np.ndarray,
    size: int,
) -> Consensus:
    """Each voter gives points to its best `depth`; the full count, then `tiebreak`, orders the rest.

    The shortlist is the best eligible member of each block, up to `size` of them.
    """
    by_voter = {voter: ranks(evidence) for voter, evidence in votes.items()}
    each = np.array(list(by_voter.values()))
    order = np.lexsort((-tiebreak, each.sum(axis=0), np.minimum(each, depth).sum(axis=0)))
    leaders: dict[int, int] = {}
    for position in order[eligible[order]]:
        leaders.setdefault(block[position], int(position))
    return Consensus(by_voter, np.argsort(order) + 1, list(leaders.values())[:size])
