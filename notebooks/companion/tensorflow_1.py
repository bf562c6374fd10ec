"""The deeplift package was written for TensorFlow 1, so it gets that interface, and a graph and session of its own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from io import StringIO
from unittest.mock import patch

import tensorflow as tf
from deeplift import util
from deeplift.layers import activations, core, helper_functions


@contextmanager
def old_interface() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(StringIO()))  # it narrates each step
        stack.enter_context(tf.Graph().as_default())
        session = stack.enter_context(tf.compat.v1.Session())
        stack.enter_context(patch.object(util, "get_session", lambda: session))
        for module in (util, core, activations, helper_functions):
            stack.enter_context(patch.object(module, "tf", tf.compat.v1))
        yield
