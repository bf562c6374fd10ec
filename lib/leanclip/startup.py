"""For processes that are leanclip's own: the command line and its workers."""

import atexit
import gc


def collect_rarely() -> None:
    """Imports make most of the objects, and those live to the end: searching them for cycles costs half a second."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
