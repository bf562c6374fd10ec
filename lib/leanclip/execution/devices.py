"""Keras, whether it has a GPU, and the few things that its two backends do differently."""

import multiprocessing
import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from leanclip.errors import LeanclipError
from leanclip.execution import parallel

ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    # Threads sum in an order that depends on their number.
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    # Workers that share a GPU must not each claim all of it.
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
SMALL_DEVICE = 4e9  # bytes, for one that does not tell


def _chosen() -> str:
    chosen = os.environ.get("LEANCLIP_DEVICE", "auto")
    if chosen not in ("auto", "cpu", "keras"):
        raise LeanclipError(f"$LEANCLIP_DEVICE is '{chosen}'; expected auto, cpu or keras.")
    return chosen


@cache
def _nvidia_smi(*options: str) -> str:
    tool = shutil.which("nvidia-smi")
    return subprocess.run([tool, *options], capture_output=True, text=True).stdout if tool else ""


@cache
def load_keras() -> ModuleType:
    """Import Keras, which takes seconds, on whichever backend the user has set."""
    os.environ.update(ENVIRONMENT | dict(os.environ))
    if _chosen() == "cpu":
        os.environ.update(CUDA_VISIBLE_DEVICES="-1", JAX_PLATFORMS="cpu")
    import keras

    # A GPU would round the factors of a product to 10 bits, and CLIP and LEAN compare products with thresholds.
    if (backend := import_module(keras.backend.backend())).__name__ == "jax":
        backend.config.update("jax_default_matmul_precision", "highest")
    else:
        backend.config.experimental.enable_tensor_float_32_execution(False)
    return keras


def _backend() -> ModuleType:
    """JAX or TensorFlow."""
    return import_module(load_keras().backend.backend())


def has_gpu() -> bool:
    """Whether Keras is to use a GPU. Without an NVIDIA card, this answers without importing Keras."""
    if _chosen() == "cpu" or "GPU" not in _nvidia_smi("-L"):
        return False
    if (backend := _backend()).__name__ == "jax":
        return backend.default_backend() == "gpu"
    return bool(backend.config.list_physical_devices("GPU"))


def device() -> str:
    """'cpu'; 'gpu'; or 'keras', the GPU's code on whatever Keras finds. $LEANCLIP_DEVICE overrides."""
    if _chosen() == "auto":
        return "gpu" if has_gpu() else "cpu"
    return _chosen()


def room() -> float:
    """Bytes of the device to fill: half, of which a worker has the share that it has of the machine's cores."""
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    mebibytes = _nvidia_smi(f"--id={card}", "--query-gpu=memory.total", "--format=csv,noheader,nounits").strip()
    whole = int(mebibytes) * 2**20 if mebibytes.isdigit() else SMALL_DEVICE
    return whole / 2 * (parallel.cores() / (os.cpu_count() or 1) if multiprocessing.parent_process() else 1)


def placed() -> AbstractContextManager[object]:
    """Keeps work on the CPU if that was chosen, though the caller's own code has already given Keras the GPU."""
    return load_keras().device("cpu:0") if _chosen() == "cpu" else nullcontext()


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of tensors as one program. On a CPU, TensorFlow is quicker without XLA."""
    if (backend := _backend()).__name__ == "jax":
        return backend.jit(function)
    traced = backend.function(function, jit_compile=device() != "cpu", autograph=False)
    # Calling the graph, not its wrapper, which takes every new network for a wasteful retrace.
    return lambda *tensors: traced.get_concrete_function(*tensors)(*tensors)


def gradient(function: Callable[[Any], tuple[Any, Any]], at: Any) -> tuple[Any, Any]:
    """The gradient of the function's first result, and its second result."""
    if (backend := _backend()).__name__ == "jax":
        return backend.grad(function, has_aux=True)(at)
    with backend.GradientTape() as tape:
        tape.watch(at)
        value, other = function(at)
    return tape.gradient(value, at), other
