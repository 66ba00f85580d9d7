"""Plain image operations on tensors shaped [..., height, width]."""
