"""New texture for a place, from an example and without training (sections 3.4 and 4.4 of the decomposition paper)."""
