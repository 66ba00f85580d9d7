"""Fitting the masks to a picture (section 3.2 of the decomposition paper)."""
