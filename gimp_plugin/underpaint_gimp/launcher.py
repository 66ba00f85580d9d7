#!/usr/bin/env python3
"""What GIMP runs. The installer copies it to the top of the plug-in's folder, beside the packages."""

from underpaint_gimp.plugin import main

main()
