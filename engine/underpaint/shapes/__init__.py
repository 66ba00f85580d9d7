"""Ways to cut a picture into flat shapes (section 3.3 of the decomposition paper)."""
