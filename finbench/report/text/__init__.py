"""The text tracks' part of the report."""
