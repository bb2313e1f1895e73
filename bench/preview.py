"""The preview of CSV files of two sizes, which should take the same time and memory: ``python -m bench.preview``."""

from __future__ import annotations

import hashlib
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from firesteel import csv

SIZES = (10**8, 10**10)
REQUIRED_SECONDS = 0.1
BLOCK_ROWS = 100_000
# A child's own count would start from the memory of this process.
PEAK_MEMORY = (
    "import re, sys, firesteel; firesteel.csv.sample(sys.argv[1]);"
    "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
)


def write_file(path: Path, size: int) -> int:
    """Repeats a block of rows of varied lengths, some with quoted commas and line breaks. Gives the count of rows."""
    chance = random.Random(0)
    notes = ["", "gift", '"late, damaged"', '"ring ""twice""\nthen wait"', "Köln " * 12]
    lines = (
        f"{n},{chance.randrange(500_000)},{chance.randrange(10**7) / 100},2024-01-{chance.randint(1, 31):02},"
        f"city-{chance.randrange(5000)},{hashlib.sha256(str(n).encode()).hexdigest()[:32]},{chance.choice(notes)}\n"
        for n in range(BLOCK_ROWS)
    )
    block = "".join(lines).encode()
    blocks = -(-size // len(block))
    with path.open("wb") as file:
        file.write(b"id,customer,price,shipped,city,token,note\n")
        for _ in range(blocks):
            file.write(block)
        os.fsync(file.fileno())
    return blocks * BLOCK_ROWS


def median_seconds(job: Callable[[], object]) -> float:
    job()
    times = []
    for _ in range(11):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(path: Path, size: int) -> bool:
    rows, found = write_file(path, size), csv.sample(path)
    assert len(found.rows) == 1000 and not found.bad_rows
    call = median_seconds(lambda: csv.sample(path))
    command = median_seconds(lambda: subprocess.check_output([sys.executable, "-m", "firesteel", "preview", path]))
    memory = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, path])) / 1024
    error = found.estimated_rows / rows - 1
    print(f"| {size / 1e9:g} GB | {call * 1000:.0f} ms | {command * 1000:.0f} ms | {memory:.0f} MB | {error:+.1%} |")
    return call < REQUIRED_SECONDS and abs(error) < 0.05


if __name__ == "__main__":
    print("| File | `sample` | `firesteel preview` | Peak memory of the process | Error of the estimate |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        all_met = [measure(Path(folder, "orders.csv"), size) for size in SIZES]
    sys.exit(0 if all(all_met) else 1)
