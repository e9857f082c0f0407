"""Clocks, memory and output for the speed benchmarks."""

import subprocess
import sys
import time
import timeit
import tracemalloc

import numpy as np

from .sicers_cohorts import print_row


def seconds(function, repeats=3):
    """Return the best of some runs."""
    return min(timeit.repeat(function, number=1, repeat=repeats))


def seconds_by_turns(functions, budget):
    """Run each in turn for ``budget`` seconds, at least thrice.

    Returns the times by the clock and on the processor, shape (n_functions, 2, n_turns).
    """
    turns, end = [], time.monotonic() + budget
    while len(turns) < 3 or time.monotonic() < end:
        turns.append([])
        for function in functions:
            start = time.process_time()
            turns[-1].append((seconds(function, 1), time.process_time() - start))
    return np.transpose(turns, (1, 2, 0))


def peak_bytes(function):
    """Return the most memory that a further run allocates at once; mapped files are not in it."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def process_seconds(*arguments, repeats=3, **options):
    """Time a new Python process."""
    command = [sys.executable, *map(str, arguments)]
    return seconds(
        lambda: subprocess.run(command, check=True, capture_output=True, **options), repeats
    )


def row(job, ours, peer="", theirs=None, memory=None):
    """Print a row of the Markdown table; the ratio is our time over theirs."""
    cells = [job, duration(ours), peer]
    cells += ["", ""] if theirs is None else [duration(theirs), f"{ours / theirs:.3g}"]
    print_row(*cells, "" if memory is None else megabytes(memory))


def header(title, columns):
    print(f"\n## {title}\n")
    print_row(*columns, header=True)


def megabytes(n_bytes):
    return f"{n_bytes / 1e6:,.0f} MB"


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms"
