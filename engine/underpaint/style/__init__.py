"""Measuring style: VGG-16's features, and the losses over them."""
