"""The checks that a sceptic asks for after the headline table, one module a topic."""
