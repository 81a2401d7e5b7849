"""Do the graders keep their promises? Their error rates on worlds where the truth is known."""
