"""Load trials into pandas, and print the row count and the seconds that it took, without imports.

load_trials.py FILE.parquet
load_trials.py DB QUERY
"""

import importlib
import sqlite3
import sys
import time

import pandas as pd


def main(path: str, query: str = "") -> None:
    """Load a Parquet file, or the rows of a query."""
    importlib.import_module("pyarrow.dataset")  # pandas would import it lazily
    start_time = time.perf_counter()
    frame = pd.read_sql(query, sqlite3.connect(path)) if query else pd.read_parquet(path)
    print(len(frame), time.perf_counter() - start_time)


if __name__ == "__main__":
    main(*sys.argv[1:])
