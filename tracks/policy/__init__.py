"""Track p1, in which an agent may overrule a frozen rule, and the audit of any track's decisions."""
