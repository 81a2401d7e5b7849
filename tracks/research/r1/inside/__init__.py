"""Files that are copied into a sandbox as text. They cannot import finbench."""
