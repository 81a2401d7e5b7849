"""Predicting returns from text, against a control from which the text is withheld."""
