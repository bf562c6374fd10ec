"""How a call or a command is measured, and how it becomes a row of the table."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache

import numpy as np
import psutil
from joblib.externals.loky import get_reusable_executor


def _memory(processes):
    """Bytes in use, with shared pages counted once where the system can tell."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            info = process.memory_full_info() if len(processes) > 1 else process.memory_info()
            total += getattr(info, "pss", info.rss)
    return total


def measure(call, own_memory=True):
    """Runs `call` once. Returns its result, and its seconds and peak memory."""
    me, peak, done = psutil.Process(), [0], threading.Event()

    def watch():
        while True:
            start = time.perf_counter()
            peak.append(_memory([me] * own_memory + me.children(recursive=True)))
            # Sampling several processes is slow, and must not take a core from them.
            if done.wait(max(0.2, min(2, 100 * (time.perf_counter() - start)))):
                return

    (watcher := threading.Thread(target=watch)).start()
    start = time.perf_counter()
    try:
        result = call()
    finally:
        seconds = time.perf_counter() - start
        done.set()
        watcher.join()
    return result, {"seconds": seconds, "peak_gb": max(*peak, _memory([me] * own_memory)) / 1e9 or np.nan}


def stop_workers():
    """So that the next call pays for starting its own, and idle ones do not count in a command's memory."""
    get_reusable_executor(reuse=True).shutdown()


def seconds(call, repeats=1):
    """The median time, without watching memory."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def command(*arguments, **environment):
    line = [sys.executable, "-m", "leanclip", *map(str, arguments)]
    run = lambda: subprocess.run(line, env=os.environ | environment, check=True, capture_output=True)  # noqa: E731
    return measure(run, own_memory=False)[1] | {"interface": "command line"}


@cache
def flops():
    """float32 operations a second, on all cores."""
    square = np.ones((3000, 3000), np.float32)
    return 2 * 3000**3 / min(seconds(lambda: square @ square) for _ in range(3))


def row(stage, size, measured, plain=None, plain_seconds=None, operations=None, note=None):
    floor = operations and operations / flops()
    extra = {"plain": plain, "plain_seconds": plain_seconds, "floor_seconds": floor, "note": note}
    return {"stage": stage, "size": size, "interface": "Python"} | measured | extra
