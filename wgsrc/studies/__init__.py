"""Baselines, repeated runs and their statistics."""
