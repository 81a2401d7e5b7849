"""Predictions that are committed before their outcomes exist: lock, verify, settle."""
