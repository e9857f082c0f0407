"""Clocks, memory and output for the speed benchmarks."""

import subprocess
import sys
import timeit
import tracemalloc


def seconds(function, repeats=3):
    """Return the best of some runs."""
    return min(timeit.repeat(function, number=1, repeat=repeats))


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
    cells = [job, _duration(ours), peer]
    cells += ["", ""] if theirs is None else [_duration(theirs), f"{ours / theirs:.3g}"]
    cells.append("" if memory is None else f"{memory / 1e6:,.0f} MB")
    print(f"| {' | '.join(cells)} |", flush=True)


def header(title):
    print(
        f"\n## {title}\n\n| Job | Time | Against | Its time | Ratio | Peak memory |\n{'|---' * 6}|"
    )


def _duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms"
