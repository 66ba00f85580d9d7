"""All that the plug-ins share. It runs inside the editors, on the standard library and msgpack alone."""
