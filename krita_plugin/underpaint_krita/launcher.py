"""What Krita imports. The installer makes it the `__init__.py` of the folder that holds the packages."""

import sys
from importlib import import_module
from pathlib import Path

# Last, so that other plug-ins keep their own msgpack.
sys.path.append(str(Path(__file__).parent))
import_module("underpaint_krita.extension").register()
