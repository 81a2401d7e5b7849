"""The execution tracks' part of the report."""
