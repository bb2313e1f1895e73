"""Runs the suites: the modules here that have a ``cases(data)`` function."""

import argparse
import importlib
import pkgutil
import re
import sys
from pathlib import Path

from bench import harness

names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__"]
suites = {name: module.cases for name in names if hasattr(module := importlib.import_module(f"bench.{name}"), "cases")}

parser = argparse.ArgumentParser(prog="python -m bench", description="Times firesteel beside hand-written Spark.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(suites)} (default: all)")
parser.add_argument("--only", default="", metavar="REGEX", help="run the workloads whose name matches")
parser.add_argument("--runs", type=int, default=2, help="runs after the first; the best time counts (default: 2)")
parser.add_argument("--no-peers", action="store_true", help="time firesteel alone")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(suites):
    parser.error(f"no such suite: {', '.join(sorted(unknown))}")

spark = harness.session()
print(f"Spark {spark.version}, local[2]")
all_met = True
for name in arguments.suites or suites:
    print(f"\n{name}\n")
    chosen = (case for case in suites[name](harness.Data(spark)) if re.search(arguments.only, case.name))
    all_met &= harness.run(spark, chosen, arguments.runs, with_peers=not arguments.no_peers)
sys.exit(0 if all_met else 1)
