"""The Krita plug-in: layer access and widgets. All else is in `underpaint_client`."""
