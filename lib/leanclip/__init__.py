"""Classify, prune and decode resting-state connectomes."""

import lazy_loader

from leanclip.startup import find_room_for_numba

# The names in __init__.pyi load on first use, so that the command line starts without scikit-learn and numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

find_room_for_numba()
