"""How far the methods' rankings agree. `rank` is variables × methods, from 1."""

import numpy as np
import pandas as pd

TOPS = range(10, 31)
FEWEST_VOTES = 2


def consistency(rank: pd.DataFrame) -> pd.DataFrame:
    """Kuncheva's index between a method's top variables and another's, averaged over the others."""
    (c, methods), rows = rank.shape, []
    tops = [d for d in TOPS if d < c] or range(1, c)
    for d in tops if methods > 1 else ():
        inside = (rank <= d).to_numpy(int)
        index = (inside.T @ inside * c - d * d) / (d * (c - d))
        means = (index.sum(axis=1) - 1) / (methods - 1)
        rows += [(method, d, mean) for method, mean in zip(rank.columns, means, strict=True)]
    table = pd.DataFrame(rows, columns=["method", "top", "index"]).astype({"top": int, "index": float})
    return table.iloc[np.argsort(rank.columns.get_indexer(table.method), kind="stable")]


def most_consistent(mean_index: pd.Series) -> list[str]:
    """The better half, and at least two."""
    count = max((len(mean_index) + 1) // 2, FEWEST_VOTES)
    return mean_index.sort_values(ascending=False, kind="stable").index[:count].tolist()


def ensemble(rank: pd.DataFrame, top: int) -> pd.DataFrame:
    """The variables in the `top` of at least two of these methods."""
    table = pd.DataFrame({"votes": (rank <= top).sum(axis=1), "mean_rank": rank.mean(axis=1)})
    table = table[table.votes >= FEWEST_VOTES].sort_values(["votes", "mean_rank"], ascending=[False, True])
    return table.rename_axis("variable").reset_index()
