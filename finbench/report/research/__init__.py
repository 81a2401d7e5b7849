"""The research tracks' part of the report."""
