"""Python imports this as it starts, since warpstep has put this folder on its path.

Every Python that the program runs reads it, so it keeps to syntax that the oldest knows.
"""

import os
import sys

_ours = sys.modules.pop("sitecustomize")
_folder = os.path.dirname(os.path.abspath(__file__))
_places = [(at, entry) for at, entry in enumerate(sys.path) if os.path.abspath(entry) == _folder]

# A child may have inherited the path without warpstep.
if "WARPSTEP_SERVICE" in os.environ and sys.hexversion >= 0x030A0000:
    import warpstep_imports

    warpstep_imports.watch()

# The sitecustomize that this one hides, if there is one, runs as it would have.
for _, _entry in _places:
    sys.path.remove(_entry)
try:
    __import__("sitecustomize")
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _ours)
    for _at, _entry in _places:
        sys.path.insert(_at, _entry)
