"""Time the public calls beside their peers, and print a Markdown table.

python tests/benchmarks/run.py [NAME ...] runs the benchmarks whose names contain a NAME.
"""

import importlib
import sys
from pathlib import Path

from timing import HEADER

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))  # the simulations of the tests
    print(HEADER)
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        for name, benchmark in vars(importlib.import_module(path.stem)).items():
            if name.startswith("bench_") and any(part in name for part in sys.argv[1:] or [""]):
                benchmark()
