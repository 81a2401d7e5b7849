"""What the built-in researchers write into their sandboxes. These files cannot import finbench."""
