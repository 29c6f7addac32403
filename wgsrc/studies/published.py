"""The figures that the WG-SRC paper reports, read from `published.toml`. Shares are percent."""

import tomllib
from pathlib import Path

import pandas as pd

_FIGURES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _build_table(name: str) -> pd.DataFrame:
    table = _FIGURES[name]
    frame = pd.DataFrame.from_dict(table["rows"], orient="index", columns=table["columns"])
    return frame.rename_axis("dataset")


TABLE_1 = _build_table("TABLE_1")
TABLES_2_AND_3 = _build_table("TABLES_2_AND_3")
TABLE_4 = _build_table("TABLE_4")
TABLE_5 = _build_table("TABLE_5")
TABLE_7 = _build_table("TABLE_7")
ACROSS_DATASETS = pd.Series(_FIGURES["ACROSS_DATASETS"])
FIGURE_8 = pd.Series(_FIGURES["FIGURE_8"])
FIGURE_10 = pd.DataFrame(_FIGURES["FIGURE_10"])
