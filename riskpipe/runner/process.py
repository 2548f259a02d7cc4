"""What every riskpipe process asks of its environment."""

import gc
import signal

# Each task runs one thread: more would oversubscribe the cores and change the order of sums.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)

# Ctrl-C, a scheduler's time limit, and the warning that it sends beforehand.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]


def collect_rarely() -> None:
    """The libraries hold a million objects, which frequent garbage collections would keep revisiting."""
    gc.set_threshold(50_000)
