"""Undo what a detector does to a spectrum."""
