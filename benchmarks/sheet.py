"""Times the loading of a sheet at the limit, and the refusal of larger ones, each in a new process.

python -m benchmarks.sheet
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEADER = "id,text,tool,tag,url,args.item,args.count,args.gift\n"
LOAD = """
import pathlib, sys
from sweeper.errors import SweeperError
from sweeper.suite.formats.load import load_suite
try:
    print(f"{len(load_suite(pathlib.Path(sys.argv[1])).utterances):,} utterances", end="")
except SweeperError as error:
    print("refused:", str(error).partition(": ")[2], end="")
"""
SHEETS = {
    "100,000 rows, no two alike": (
        100_000,
        ',"Add {0} hats, please",add_{1},plain,/p/{0},hat {0},{0},TRUE',
    ),
    "100,000 rows with ids": (100_000, "u{0},Add {0} hats,add_{1},plain,/p/{0},hat {0},{0},TRUE"),
    "100,000 equal rows": (100_000, ",Add a hat,add,plain,/shop,hat,1,TRUE"),
    "100,001 rows": (100_001, ",Add {0} hats,add_{1},plain,/p/{0},hat {0},{0},TRUE"),
    "1,000,000 rows": (1_000_000, ",Hi {0},add"),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sheet.csv"
        for name, (rows, row) in SHEETS.items():
            with path.open("w") as file:
                file.write(HEADER)
                file.writelines(row.format(n, n % 50) + "\n" for n in range(rows))
            print(f"{name}: ", end="", flush=True)
            started = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", LOAD, path]).pid, 0)
            assert status == 0
            wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
            peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            print(f"\n    {wall:.1f} s ({cpu:.1f} s of CPU), {peak:.0f} MB")


if __name__ == "__main__":
    main()
