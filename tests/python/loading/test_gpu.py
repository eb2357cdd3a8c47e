"""What must hold on a GPU, to the last bit. Each test runs on the stand-in, and with `-m gpu` on a real one.

tools/gpu-check takes this file to other machines, so it needs only drawn.py, torch, torchvision and pytest.
"""

import contextlib
import functools
from itertools import islice

import numpy as np
import pytest
import stand_in_gpu
import torch
import torchvision.transforms as v1
from drawn import draw_class_folders, draw_picture, draw_yolo
from PIL import Image, ImageOps
from torch.utils._pytree import tree_flatten, tree_map_only

import lumi_pack as lp
from lumi_pack import recipes
from lumi_pack import transforms as T
from lumi_pack._loading import gpu as sending
from lumi_pack.doctor import _gpu as doctor

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CROP = T.RandomResizedCrop(16)
TRANSFORMS = {
    "uint8": [CROP],
    "float32": [CROP, T.ToTensor(), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)],
    "float16": [CROP, T.ToDtype(torch.float16, scale=True), T.Normalize(MEAN, STD)],
    "bfloat16": [CROP, T.Normalize(MEAN, STD), T.ToDtype(torch.bfloat16)],
    "erased": [CROP, T.Normalize(MEAN, STD), T.RandomErasing(value="random")],
    "python step": [
        CROP,
        ImageOps.invert,
        v1.ToTensor(),
        v1.Normalize(torch.tensor(MEAN), torch.tensor(STD)),
    ],
    "dino": recipes.dino(16, 8, 2),
    "deit3": recipes.deit3(16),
}
Loader = functools.partial(lp.Loader, seed=0, threads=2, rank=0, world_size=1)
REAL = pytest.param("real", marks=pytest.mark.gpu)
only_real = pytest.mark.parametrize("gpu", [REAL], indirect=True)


@pytest.fixture(autouse=True, params=["stand-in", REAL])
def gpu(request):
    if request.param == "real" and not torch.cuda.is_available():
        pytest.fail(f"torch {torch.__version__} finds no GPU", pytrace=False)
    with contextlib.ExitStack() as stack:
        if request.param == "stand-in":
            stand_in_gpu.install(stack.enter_context(pytest.MonkeyPatch.context()).setattr)
            stack.enter_context(stand_in_gpu.OnGpu())
        yield
        torch.cuda.synchronize()


def keep_the_stream_busy():
    torch.cuda._sleep(100_000_000)  # Cycles: about 50 ms, in which the host runs far ahead.


@pytest.fixture
def late_copies(gpu, monkeypatch):
    """A copy is otherwise done long before anybody looks, whether they wait for it or not."""
    use_stream = torch.cuda.stream

    @contextlib.contextmanager
    def use_busy_stream(stream):
        with use_stream(stream):
            keep_the_stream_busy()
            yield

    monkeypatch.setattr(torch.cuda, "stream", use_busy_stream)


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    root = tmp_path_factory.mktemp("gpu")
    draw_class_folders(root / "classes", 26)
    for kind in ("polygons", "keypoints"):
        draw_yolo(root / kind, kind)
    random = np.random.default_rng(0)
    for folder in ("masks/images", "masks/masks", "levels/a", "levels/b"):
        (root / folder).mkdir(parents=True)
    for number in range(8):
        draw_picture(random, 40 + number, 32).save(root / f"masks/images/{number}.jpg")
        Image.fromarray(random.integers(0, 5, (32, 40 + number), np.uint8)).save(
            root / f"masks/masks/{number}.png"
        )
        every_level = np.dstack([random.permutation(256).reshape(16, 16) for _ in range(3)])
        Image.fromarray(every_level.astype(np.uint8)).save(root / f"levels/{'ab'[number % 2]}/{number}.png")
    for name in ("classes", "polygons", "keypoints", "masks", "levels"):
        lp.pack(root / name, root / f"{name}.zip", progress=False)
    return root


def read(batches, before=lambda: None):
    """Each batch as the consumer's stream sees it when it is handed out. The host never waits for that."""
    seen = []
    for batch in batches:
        before()
        copy = tree_map_only(torch.Tensor, torch.clone, [batch.images, batch.labels])
        seen.append([copy, batch.ids.tolist(), batch.names, batch.padding])
    return seen


def require_same(on_gpu, wanted):
    (found_leaves, found_tree), (wanted_leaves, wanted_tree) = tree_flatten(on_gpu), tree_flatten(wanted)
    assert found_leaves
    assert found_tree == wanted_tree
    for found, value in zip(found_leaves, wanted_leaves, strict=True):
        if isinstance(value, torch.Tensor):
            assert found.is_cuda
            torch.testing.assert_close(found.cpu(), value.cpu(), rtol=0, atol=0)
        else:
            assert found == value


def require_the_batches_of_the_host(data, batch_size=8, before=lambda: None, **options):
    """For two epochs, since allocating memory and loading kernels may make the first wait for all streams."""
    host = Loader(data, batch_size, pin_memory=False, **options)
    device = Loader(data, batch_size, device="cuda", **options)
    for _ in range(2):
        require_same(read(device, before), read(host))


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_pictures_and_classes_are_those_of_the_host(packs, late_copies, name, channels_last):
    require_the_batches_of_the_host(
        packs / "classes.zip", transform=TRANSFORMS[name], channels_last=channels_last
    )


@pytest.mark.parametrize("steps", [[v1.ToTensor()], [v1.ToTensor(), v1.Normalize(MEAN, STD)]], ids=len)
def test_every_grey_level_becomes_the_float_that_torchvision_makes(packs, late_copies, steps):
    transform = v1.Compose(steps)
    for (images, _), _, names, _ in read(Loader(packs / "levels.zip", 4, transform=transform, device="cuda")):
        require_same(images, torch.stack([transform(Image.open(packs / "levels" / name)) for name in names]))


def test_channels_last_arrives_as_such(packs):
    loader = Loader(
        packs / "classes.zip", 8, transform=TRANSFORMS["float32"], channels_last=True, device="cuda"
    )
    assert all(images.is_contiguous(memory_format=torch.channels_last) for images, _ in loader)


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("kind", ["masks", "polygons", "keypoints"])
def test_masks_and_objects_are_those_of_the_host(packs, late_copies, kind, ragged):
    transform = [*([] if ragged else [T.Resize((24, 24))]), T.RandomHorizontalFlip(), T.ToTensor()]
    require_the_batches_of_the_host(packs / f"{kind}.zip", 3, transform=transform, ragged=ragged)


def test_a_batch_transform_gets_a_finished_batch_on_the_gpu(packs, late_copies):
    places = set()

    def mix(images, labels):
        places.add((images.is_cuda, labels.is_cuda))
        shift = int(torch.randint(1, 8, ()))
        return torch.maximum(images, images.roll(shift, 0)), torch.stack([labels, labels.roll(shift)])

    require_the_batches_of_the_host(
        packs / "classes.zip", transform=TRANSFORMS["float32"], batch_transform=mix
    )
    assert places == {(True, True), (False, False)}


@pytest.mark.parametrize("taken", [2, 3])
@pytest.mark.parametrize("name", ["float32", "python step"])
def test_a_resumed_run_repeats_the_rest_with_the_gpus_random_numbers(packs, late_copies, name, taken):
    def add_noise(images, labels):
        return images + torch.rand(images.shape, device=images.device), labels

    def make():
        return Loader(
            packs / "classes.zip", 7, transform=TRANSFORMS[name], batch_transform=add_noise, device="cuda"
        )

    first, second = make(), make()
    batches = iter(first)
    read(islice(batches, taken))
    second.load_state_dict(first.state_dict())
    require_same(read(second) + read(second), read(batches) + read(first))


@pytest.mark.parametrize("name", ["uint8", "float32", "python step"])
def test_memory_is_not_reused_before_a_slow_consumer_has_read_it(packs, name):
    require_the_batches_of_the_host(
        packs / "classes.zip", 3, keep_the_stream_busy, transform=TRANSFORMS[name]
    )


@pytest.mark.parametrize("name", ["float32", "python step"])
def test_pinned_batches_stay_intact_until_the_users_own_late_copy(packs, name):
    def moved(batch):
        assert batch.images.is_pinned()
        assert batch.labels.is_pinned()
        keep_the_stream_busy()
        return batch.to("cuda")

    pinned, plain = (
        Loader(packs / "classes.zip", 3, transform=TRANSFORMS[name], pin_memory=pin) for pin in (True, False)
    )
    require_same(read(map(moved, pinned)), read(plain))


def test_a_copy_finishes_while_the_consumers_stream_is_busy(packs, monkeypatch):
    events, record = [], torch.cuda.Stream.record_event
    monkeypatch.setattr(
        torch.cuda.Stream, "record_event", lambda side: events.append(record(side)) or events[-1]
    )
    batches = iter(Loader(packs / "classes.zip", 2, transform=[CROP, T.ToTensor()], device="cuda"))
    for _ in range(10):  # Allocating memory and loading kernels may wait for the whole GPU.
        next(batches)
        torch.cuda.synchronize()
    for _ in range(20):
        keep_the_stream_busy()
    next(batches)
    events[-1].synchronize()
    assert not torch.cuda.current_stream().query()


def test_these_tests_fail_if_the_consumer_does_not_wait(packs, late_copies, monkeypatch):
    monkeypatch.setattr(torch.cuda.Stream, "wait_event", lambda stream, event: None)
    with pytest.raises(AssertionError, match="not equal"):
        require_the_batches_of_the_host(packs / "classes.zip", transform=TRANSFORMS["float32"])


@pytest.mark.parametrize("name", ["uint8", "float32", "float16"])
def test_these_tests_fail_if_one_value_is_one_grey_level_off(packs, monkeypatch, name):
    send = sending.sent

    def send_damaged(tree, *arguments):
        tree[0][0][-1, -1, -1, -1] ^= 1
        return send(tree, *arguments)

    monkeypatch.setattr(sending, "sent", send_damaged)
    with pytest.raises(AssertionError, match="Mismatched elements: 1 /"):
        require_the_batches_of_the_host(packs / "classes.zip", transform=TRANSFORMS[name])


@only_real
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_start_in_a_process_that_has_opened_the_gpu(packs, late_copies, context):
    torch.cuda.init()
    steps = [T.RandomResizedCrop(512), ImageOps.mirror]
    require_the_batches_of_the_host(
        packs / "classes.zip", transform=steps, multiprocessing_context=context, persistent_workers=True
    )


@only_real
def test_device_memory_stays_flat_over_more_passes_than_torch_has_streams(packs):
    loader = Loader(
        packs / "classes.zip", 8, transform=[T.RandomResizedCrop(512), T.ToTensor()], device="cuda"
    )

    def reserved_after(passes):
        for _ in range(passes):
            for images, _ in loader:
                images.sum().item()
        torch.cuda.synchronize()
        return torch.cuda.memory_reserved()

    one_batch = 8 * 3 * 512 * 512 * 4
    early = reserved_after(3)
    assert reserved_after(40) <= early + one_batch


@only_real
def test_the_doctor_finds_pinned_copies_intact():
    found = doctor.examine()
    assert (found.missing, found.intact) == ("", True)
