"""Fetch jobs. Each turns a list of names and a range of dates into a table that finbench reads."""
