"""Probing a black box from its outputs alone. Start from `probe.probe_predictions`."""
