"""Starting, resuming and reading runs. Nothing here prints."""
