import os

import pytest
from leanclip.execution import devices, parallel


@pytest.fixture
def card(monkeypatch):
    """What nvidia-smi says of a card of 8 GiB."""
    monkeypatch.setattr(devices, "_nvidia_smi", lambda *options: "GPU 0: a card\n" if "-L" in options else "8192\n")


def test_choosing_the_cpu_hides_the_card_from_both_backends(card, monkeypatch):
    monkeypatch.setattr(os, "environ", {"LEANCLIP_DEVICE": "cpu", "CUDA_VISIBLE_DEVICES": "0"})
    devices.load_keras.__wrapped__()
    assert (os.environ["CUDA_VISIBLE_DEVICES"], os.environ["JAX_PLATFORMS"]) == ("-1", "cpu")
    assert devices.device() == "cpu" and not devices.has_gpu()


def test_products_are_in_full_precision():
    devices.load_keras()
    import tensorflow as tf

    assert not tf.config.experimental.tensor_float_32_execution_enabled()


def test_workers_divide_the_card_as_they_divide_the_cores(card, monkeypatch):
    assert devices.room() == 4 * 2**30
    monkeypatch.setattr(devices.multiprocessing, "parent_process", lambda: "the run")
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    with parallel.limit(4):
        assert devices.room() == 2**30
