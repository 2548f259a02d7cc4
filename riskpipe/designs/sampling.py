"""How people came to be in the study, which decides what a fold or a resample draws."""

from dataclasses import dataclass

import numpy as np

from riskpipe.designs.response import Response


@dataclass(frozen=True)
class Sampling:
    case_control: bool = False  # the design then sets the share of cases, and there are no absolute risks

    def folds(self, response: Response, count: int, rng: np.random.Generator) -> np.ndarray:
        """Each person's fold. With fewer events than `count`, there are fewer folds."""
        fold = np.empty(len(response), int)
        shuffled = np.concatenate([rng.permutation(rows) for rows in response.classes])
        fold[shuffled] = np.arange(len(response)) % min(count, response.information)
        return fold

    def bootstrap(self, response: Response, rng: np.random.Generator) -> np.ndarray:
        """How often each person is drawn."""
        drawn = np.concatenate([rows[rng.integers(len(rows), size=len(rows))] for rows in response.classes])
        return np.bincount(drawn, minlength=len(response))

    def subsample(self, response: Response, share: float, rng: np.random.Generator) -> np.ndarray:
        """The rows of this share of each class."""
        drawn = [
            rng.choice(rows, int(np.ceil(share * len(rows))), replace=False) for rows in response.classes
        ]
        return np.sort(np.concatenate(drawn))

    def thinned(self, response: Response, most: int, rng: np.random.Generator) -> np.ndarray:
        """The rows of at most `most` people, with as many of the rarer class as fit in half of that."""
        *rarer, common = response.classes
        kept = [rng.permutation(rows)[: most // 2] for rows in rarer]
        kept.append(rng.permutation(common)[: most - sum(map(len, kept))])
        return np.sort(np.concatenate(kept))
