"""The GIMP 3 plug-in: layer access and widgets. All else is in `underpaint_client`."""
