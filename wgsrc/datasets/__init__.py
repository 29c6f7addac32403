"""The catalogue of public data sets, their downloads, generated graphs and split rules."""

from wgsrc.datasets.catalogue import load_tables

__all__ = ["load_tables"]
