"""The way to a device. Only the tests marked `gpu` need one: run them with `tools/dev test -m gpu`."""

import contextlib
import functools
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from threading import Event
from unittest import mock

import pytest
import torch
import torchvision.transforms as v1
from drawn import contents
from PIL import ImageOps

import lumi_pack as lp
from lumi_pack import transforms as T
from lumi_pack._loading import gpu as _device
from lumi_pack.doctor import _gpu as doctor

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CROP = T.RandomResizedCrop(16)
ENDINGS = {
    "float32": [T.ToTensor(), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)],
    "float16": [T.ToDtype(torch.float16, scale=True), T.Normalize(MEAN, STD)],
    "bfloat16": [T.Normalize(MEAN, STD), T.ToDtype(torch.bfloat16)],
    "after python": [ImageOps.invert, v1.ToTensor(), v1.Normalize(MEAN, STD)],
}
Loader = functools.partial(lp.Loader, seed=0)
no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="is about machines with no GPU")


def gpu(test):
    return pytest.mark.gpu(
        pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")(test)
    )


@pytest.fixture
def copies(monkeypatch):
    """Treats the CPU as a device, and lists the dtypes of the pictures that are sent to it."""
    sent, send = [], _device.sent

    def spy(tree, pins, device):
        if device is not None:
            sent.append(tree[0][0].dtype)
        return send(tree, pins, device and torch.device("cpu"))

    monkeypatch.setattr(_device, "find_device", lambda device: device and torch.device(device))
    monkeypatch.setattr(_device, "sent", spy)
    return sent


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("ending", ENDINGS)
def test_pictures_travel_as_uint8_and_the_device_converts_as_the_host_does(
    packed, copies, ending, channels_last
):
    options = {"transform": [CROP, *ENDINGS[ending]], "channels_last": channels_last, "threads": 1}
    for moved, plain in zip(
        Loader(packed, 32, device="cpu", **options), Loader(packed, 32, **options), strict=True
    ):
        torch.testing.assert_close(moved.images, plain.images, rtol=0, atol=0, check_stride=True)
    assert copies == [torch.uint8] * 2


def test_a_batch_that_was_only_sent_ahead_is_not_counted(packed, copies):
    loader, plain = (Loader(packed, 8, transform=CROP, device=device) for device in ("cpu", None))
    for count in (1, 3):
        assert contents(islice(loader, count)) == contents(islice(plain, count))
        assert loader.state_dict() == plain.state_dict()
    assert len(copies) == 2 + 4


@no_gpu
def test_the_consumer_waits_for_each_copy_which_starts_a_batch_early(packed, copies, monkeypatch):
    log = []

    class Stream:
        def __init__(self, device=None):
            self.device = device

        def record_event(self):
            return len(copies)

        def wait_event(self, event):
            log.append(f"wait for copy {event} of {len(copies)}")

    monkeypatch.setattr(torch.cuda, "Stream", Stream)
    monkeypatch.setattr(torch.cuda, "current_stream", Stream)
    monkeypatch.setattr(torch.cuda, "stream", contextlib.nullcontext)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda tensor, _: log.append(tensor.dtype))
    list(Loader(packed, 32, transform=[CROP, T.ToTensor()], device="cuda"))
    kept = [torch.float32, torch.int64]
    assert log == ["wait for copy 1 of 2", *kept, "wait for copy 2 of 2", *kept]


@no_gpu
def test_a_loader_keeps_one_side_stream_over_passes_and_transforms(packed, copies, monkeypatch):
    made = []
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: made.append(device) or mock.Mock())
    monkeypatch.setattr(torch.cuda, "current_stream", mock.Mock())
    monkeypatch.setattr(torch.cuda, "stream", contextlib.nullcontext)
    monkeypatch.setattr(torch.Tensor, "record_stream", mock.Mock())
    loader = Loader(packed, 32, transform=CROP, device="cuda")
    for size in (8, 16, 24):
        loader.set_transform(T.RandomResizedCrop(size))
        assert [images.shape[-1] for images, _ in loader] == [size, size]
    assert made == [torch.device("cuda")]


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
    monkeypatch.setattr(_device, "should_pin", lambda *_: True)
    monkeypatch.setattr(_device, "allocate_pinned", allocate)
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


@no_gpu
def test_with_no_gpu_memory_is_plain_and_asking_for_one_is_an_error(packed):
    assert not next(iter(Loader(packed, transform=CROP, pin_memory=True, device="cpu"))).images.is_pinned()
    with pytest.raises(lp.UsageError, match="finds no GPU"):
        Loader(packed, device="cuda")


def keep_the_gpu_busy():
    torch.cuda._sleep(200_000_000)  # Cycles.


@gpu
@pytest.mark.parametrize("rest", [[], [ImageOps.invert]], ids=["native", "python"])
def test_batches_are_pinned(packed, rest):
    for images, labels in Loader(packed, 8, transform=[CROP, *rest], pin_memory=True):
        assert images.is_pinned()
        assert labels.is_pinned()


@gpu
@pytest.mark.parametrize("device", [None, "cuda"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_slow_consumer_gets_the_right_bytes(packed, ending, device):
    transform = [CROP, *ENDINGS[ending]]
    expected = [batch.images for batch in Loader(packed, 4, transform=transform, pin_memory=False)]
    read = []
    for batch in Loader(packed, 4, transform=transform, device=device, pin_memory=True):
        keep_the_gpu_busy()  # The host runs on and drops the batch long before the GPU reads it.
        read.append(batch.images.to("cuda", non_blocking=True).clone())
    torch.testing.assert_close([images.cpu() for images in read], expected, rtol=1e-2, atol=2e-2)


@gpu
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("context", [None, "fork", "spawn"])
def test_every_byte_and_label_arrives_in_every_epoch(packed, context, channels_last):
    steps = [T.RandomResizedCrop(512), *([ImageOps.mirror] if context else [])]
    options = {"transform": steps, "channels_last": channels_last, "threads": 2, "persistent_workers": True}
    host = Loader(packed, 8, pin_memory=False, **options)
    device = Loader(packed, 8, device="cuda", multiprocessing_context=context, **options)
    for _ in range(3):
        read = []
        for images, labels in device:
            keep_the_gpu_busy()
            read.append([images.clone(), labels.clone()])
        expected = [list(batch) for batch in host]
        torch.testing.assert_close(read, expected, rtol=0, atol=0, check_device=False)


@gpu
def test_device_memory_stays_flat_over_more_passes_than_torch_has_streams(packed):
    loader = Loader(packed, 16, transform=[T.RandomResizedCrop(512), T.ToTensor()], device="cuda")

    def reserved_after(passes):
        for _ in range(passes):
            for images, _ in loader:
                images.sum().item()
        torch.cuda.synchronize()
        return torch.cuda.memory_reserved()

    one_batch = 16 * 3 * 512 * 512 * 4
    early = reserved_after(3)
    assert reserved_after(40) <= early + one_batch


@gpu
def test_the_doctor_finds_pinned_copies_intact():
    found = doctor.examine()
    assert (found.missing, found.intact) == ("", True)


@gpu
def test_a_copy_finishes_while_the_consumers_stream_is_busy(packed, monkeypatch):
    events = []
    mark = _device.SideStream.mark
    monkeypatch.setattr(_device.SideStream, "mark", lambda side: events.append(mark(side)) or events[-1])
    batches = iter(Loader(packed, 2, transform=[CROP, T.ToTensor()], device="cuda"))
    for _ in range(10):  # Allocating memory and loading kernels may wait for the whole GPU.
        next(batches)
        torch.cuda.synchronize()
    for _ in range(10):
        keep_the_gpu_busy()
    next(batches)
    events[-1].synchronize()
    assert not torch.cuda.current_stream().query()
