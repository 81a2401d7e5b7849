"""What every other package may use: errors, undefined numbers, hashes, atomic writes, safe text."""
