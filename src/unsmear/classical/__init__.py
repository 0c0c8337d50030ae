"""Unfolding methods that need no training."""
