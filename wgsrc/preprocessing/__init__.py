"""Typed columns to a feature matrix, labels to classes, and the one scaling."""
