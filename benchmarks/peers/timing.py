"""The method of keyrail-bench: the median of seven runs of a quarter of a second."""

import json
import statistics
import timeit
from collections.abc import Callable


def print_milliseconds(workload: str, peer: str, call: Callable[[], object]) -> None:
    timeit.timeit(call, number=3)
    calls = max(2, int(0.75 / timeit.timeit(call, number=3)))
    ms = 1e3 * statistics.median(timeit.repeat(call, number=calls, repeat=7)) / calls
    print(json.dumps({"workload": workload, "peer": peer, "ms": round(ms, 4)}), flush=True)
