"""The way to a device, watched from inside. test_gpu.py checks what arrives there."""

import functools
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from threading import Event

import pytest
import stand_in_gpu
import torch
import torchvision.transforms as v1
from drawn import contents, run_python
from PIL import ImageOps

import lumi_pack as lp
from lumi_pack import transforms as T
from lumi_pack._loading import gpu

CROP = T.RandomResizedCrop(16)
Loader = functools.partial(lp.Loader, seed=0)


@pytest.fixture
def copies(monkeypatch):
    """Lists the pictures that are sent to the stand-in GPU."""
    stand_in_gpu.install(monkeypatch.setattr)
    sent, send = [], gpu.sent

    def spy(tree, pins, device):
        if device is not None:
            sent.append(tree[0][0])
        return send(tree, pins, device)

    monkeypatch.setattr(gpu, "sent", spy)
    return sent


@pytest.mark.parametrize("ending", [[T.Normalize(0.5, 0.25)], [ImageOps.invert, v1.ToTensor()]], ids=len)
def test_pictures_travel_as_uint8(packed, copies, ending):
    batches = list(Loader(packed, 32, transform=[CROP, *ending], device="cuda"))
    assert [images.dtype for images in copies] == [torch.uint8] * 2
    assert [images.dtype for images, _ in batches] == [torch.float32] * 2


@pytest.mark.parametrize("is_training", [True, False])
def test_timms_transform_gives_on_a_device_what_it_gives_on_the_host(packed, copies, is_training):
    import timm.data

    transform = timm.data.create_transform(32, is_training=is_training)
    moved, plain = (
        contents(Loader(packed, 32, transform=transform, device=place)) for place in ("cuda", None)
    )
    assert moved == plain
    assert [(images.dtype, images.is_pinned()) for images in copies] == [(torch.uint8, True)] * 2


def test_a_batch_is_sent_one_ahead_and_counted_when_it_is_handed_out(packed, copies):
    loader, plain = (Loader(packed, 8, transform=CROP, device=device) for device in ("cuda", None))
    for count in (1, 3):
        assert contents(islice(loader, count)) == contents(islice(plain, count))
        assert loader.state_dict() == plain.state_dict()
    assert len(copies) == 2 + 4


def test_a_loader_keeps_one_side_stream_over_passes_and_transforms(packed, copies, monkeypatch):
    made = []
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: made.append(device) or stand_in_gpu.Stream())
    loader = Loader(packed, 32, transform=CROP, device="cuda")
    for size in (8, 16, 24):
        loader.set_transform(T.RandomResizedCrop(size))
        assert [images.shape[-1] for images, _ in loader] == [size, size]
    assert made == [stand_in_gpu.DEVICE]


def test_a_late_reader_finds_the_right_bytes_in_memory_that_an_allocator_recycles(packed, monkeypatch):
    # Like torch's pinned allocator, this one reuses a block once its tensors are gone and its reads are done.
    blocks = []

    def allocate(size):
        free = (block for block in blocks if block["held"]() is None and block["read"].done())
        block = next(free, None)
        if block is None:
            blocks.append(block := {"memory": torch.empty(8 * 3 * 16 * 16, dtype=torch.uint8).numpy()})
        lent = block["memory"][:size]
        block.update(held=weakref.ref(lent), read=reader.submit(int))
        return torch.from_numpy(lent)

    def read_late(memory, go):
        go.wait()
        return memory.tobytes()

    expected = [images for images, *_ in contents(Loader(packed, 2, transform=CROP))]
    monkeypatch.setattr(gpu, "should_pin", lambda *_: True)
    monkeypatch.setattr(gpu, "allocate_pinned", allocate)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    reads, signals = [], [Event() for _ in expected]
    with ThreadPoolExecutor(16) as reader:
        try:
            for step, (images, _) in enumerate(Loader(packed, 2, transform=CROP, prefetch_batches=2)):
                [block] = [each for each in blocks if each["memory"].ctypes.data == images.data_ptr()]
                block["read"] = reader.submit(read_late, block["memory"][: images.numel()], signals[step])
                reads.append(block["read"])
                if step >= 3:
                    signals[step - 3].set()
                    reads[step - 3].result()
        finally:
            for signal in signals:
                signal.set()
    assert [read.result() for read in reads] == expected
    assert len(blocks) < len(expected) / 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="is about machines with no GPU")
def test_with_no_gpu_memory_is_plain_and_asking_for_one_is_an_error(packed):
    assert not next(iter(Loader(packed, transform=CROP, pin_memory=True, device="cpu"))).images.is_pinned()
    with pytest.raises(lp.UsageError, match="finds no GPU"):
        Loader(packed, device="cuda")


def test_the_forced_device_reaches_this_process_and_the_programs_that_it_starts(packed, forced_device):
    list(Loader(packed, 16, transform=CROP))
    assert forced_device() == 4
    run_python("import sys, lumi_pack as lp; list(lp.Loader(sys.argv[1], 32, ragged=True))", packed)
    assert forced_device() == 4 + 2


@pytest.mark.slow
def test_the_gpu_tests_fail_where_there_is_no_gpu():
    command = [sys.executable, "-m", "pytest", "-m", "gpu", Path(__file__).with_name("test_gpu.py")]
    hidden = {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}
    result = subprocess.run(command, env=os.environ | hidden, capture_output=True, text=True)
    assert result.returncode == 1
    assert "finds no GPU" in result.stdout
