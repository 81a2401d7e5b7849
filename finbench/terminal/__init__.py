"""How results look in a terminal. Results go to standard output, and all else to standard error."""
