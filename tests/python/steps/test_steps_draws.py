"""Native steps draw their choices from the distributions that their references draw from. All are seeded."""

import itertools
import random

import numpy as np
import pytest
import timm.data
import torch
import torchvision.transforms as v1
from PIL import Image
from scipy import stats
from timm.data import auto_augment
from timm.data.random_erasing import RandomErasing as TimmErasing
from timm.data.transforms import RandomResizedCropAndInterpolation
from torchvision.transforms import autoaugment, v2

import lumi_pack as lp
from lumi_pack import transforms as T
from lumi_pack._translate.division import divide

SIDE = 24
UNLIKELY = 1e-4
BILINEAR = v1.InterpolationMode.BILINEAR


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    """A picture with no symmetry, and a function that gives many native draws of a transform on it."""
    root = tmp_path_factory.mktemp("one")
    (root / "source/a").mkdir(parents=True)
    y, x = np.mgrid[:SIDE, :SIDE]
    slopes = np.stack([7 * x, 5 * y + x, 160 - 4 * x - 2 * y], -1)
    picture = Image.fromarray(
        (20 + slopes + np.random.default_rng(0).integers(0, 50, slopes.shape)).astype(np.uint8)
    )
    picture.save(root / "source/a/a.png")
    lp.pack(root / "source", root / "pack", progress=False)

    def draws(transform, count):
        loader = lp.Loader(
            lp.Subset(lp.Dataset(root / "pack"), [0] * count), count, transform=transform, seed=0
        )
        assert not divide(transform).rests
        return next(iter(loader)).images.numpy().astype(np.float32)

    return picture, draws


def seed_all():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


def as_array(image):
    return (
        np.asarray(image, np.float32).transpose(2, 0, 1) if isinstance(image, Image.Image) else image.numpy()
    )


def matches(ours, candidates, levels):
    """How often each candidate was drawn. Candidates that look alike count as the first of them."""
    flat = np.stack([as_array(each).ravel() for each in candidates])

    def nearest(pictures):
        distances = (flat**2).sum(1) - 2 * pictures.astype(float) @ flat.T.astype(float)
        return distances.argmin(1)

    ours = ours.reshape(len(ours), -1)
    found = nearest(ours)
    assert np.abs(ours - flat[found]).max() <= levels
    return np.bincount(found, minlength=len(flat)), nearest(flat)


def assert_drawn_with_odds(ours, candidates, odds, levels=2):
    counts, first_alike = matches(ours, candidates, levels)
    expected = np.bincount(first_alike, odds, len(odds))
    assert counts[expected == 0].sum() == 0
    possible = expected > 0
    assert (
        stats.chisquare(counts[possible], expected[possible] / expected.sum() * len(ours)).pvalue > UNLIKELY
    )


def edits(picture, space, bins, step):
    """What torchvision makes of the picture, and with what odds, for each edit, bin and sign."""
    for name, (magnitudes, signed) in space.items():
        for number, sign in itertools.product(bins, (1, -1 if signed else 1)):
            magnitude = sign * float(magnitudes[number]) if magnitudes.ndim else 0
            yield autoaugment._apply_op(picture, name, magnitude, step.interpolation, step.fill)


def test_trivial_augment_draws_each_edit_and_strength_alike(one):
    picture, draws = one
    step = v1.TrivialAugmentWide(interpolation=BILINEAR, fill=[9, 8, 7])
    candidates = list(edits(picture, step._augmentation_space(31), range(31), step))
    assert_drawn_with_odds(draws(step, 10_000), candidates, [1] * len(candidates))


def test_rand_augment_draws_two_edits_at_its_magnitude(one):
    picture, draws = one
    step = v1.RandAugment(magnitude=11)
    space = step._augmentation_space(31, (SIDE, SIDE))
    candidates = [
        second for first in edits(picture, space, [11], step) for second in edits(first, space, [11], step)
    ]
    assert_drawn_with_odds(draws(step, 10_000), candidates, [1] * len(candidates), levels=0)


@pytest.mark.parametrize("policy", list(v1.AutoAugmentPolicy))
@pytest.mark.slow
def test_auto_augment_follows_its_policy(one, policy):
    picture, draws = one
    step = v1.AutoAugment(policy)
    space = step._augmentation_space(10, (SIDE, SIDE))

    def outcomes(image, name, p, number):
        return [
            (image, 1 - p),
            *((each, p / 2) for each in edits(image, {name: space[name]}, [number], step)),
        ]

    pairs = [
        (end, p * q)
        for first, second in step.policies
        for middle, p in outcomes(picture, *first)
        for end, q in outcomes(middle, *second)
    ]
    assert_drawn_with_odds(draws(v2.AutoAugment(policy), 10_000), *zip(*pairs, strict=True), levels=0)


@pytest.mark.parametrize("magnitude", [3, 9])
def test_each_of_timms_operations_gives_timms_pixels(one, magnitude):
    picture, draws = one
    seed_all()
    for name in set(auto_augment.NAME_TO_OP) - {"TranslateX", "TranslateY", "GaussianBlurRand"}:
        operation = auto_augment.AugmentOp(name, 1, magnitude, {"img_mean": (1, 2, 3)})
        warps = name.startswith(("Rotate", "Shear", "Translate"))
        matches(
            draws(operation, 20), [operation(picture) for _ in range(40 if warps else 12)], 2 if warps else 0
        )


def timms(**options):
    return timm.data.create_transform(SIDE, is_training=True, scale=(1, 1), ratio=(1, 1), hflip=0, **options)


COMPARED = {
    "jitter": v1.ColorJitter(0.8, 0.8, 0.8, 0.2),
    "blur": v2.GaussianBlur(7),
    "rotation": v1.RandomRotation((-10, 40)),
    "affine": v2.RandomAffine(10, (0.3, 0.1), (0.7, 1.2), (-5, 20, -10, 0), BILINEAR),
    "perspective": v1.RandomPerspective(0.7, 0.8),
    "erasing": v1.Compose([v1.ToTensor(), v1.RandomErasing(0.7)]),
    "noise": v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, True), v2.RandomErasing(value="random")]),
    "timm's erasing": v1.Compose([v1.ToTensor(), TimmErasing(0.8, mode="rand", max_count=3, device="cpu")]),
    "timm's crop": RandomResizedCropAndInterpolation(SIDE, interpolation="random"),
    "choices": v1.RandomChoice(
        [v1.RandomApply([v1.RandomInvert(0.7)], 0.4), v1.RandomGrayscale(), v1.RandomEqualize()], [3, 1, 2]
    ),
    "timm's RandAugment": timms(
        auto_augment="rand-m9-mstd0.5-inc1", interpolation="bicubic", re_prob=0.25, re_mode="pixel"
    ),
    "uniform magnitudes": timms(auto_augment="rand-m14-n1-p0.9-mstd101-mmax12", use_prefetcher=True),
    "timm's AutoAugment": timms(auto_augment="original-mstd0.5", use_prefetcher=True),
    "timm's 3a": timms(auto_augment="3a", color_jitter=0.3, use_prefetcher=True),
}


def measures(pictures):
    """Numbers that tell of colour, contrast, sharpness and place."""
    half = SIDE // 2
    quarters = pictures.reshape(-1, 3, 2, half, 2, half).mean((1, 3, 5)).reshape(-1, 4)
    edges = [np.abs(np.diff(pictures, axis=axis)).mean((1, 2, 3)) for axis in (1, 2, 3)]
    return [*pictures.mean((2, 3)).T, *quarters.T, *edges, pictures.std((1, 2, 3))]


@pytest.mark.parametrize("name", COMPARED)
@pytest.mark.slow
def test_results_are_distributed_as_the_references_are(one, name):
    picture, draws = one
    seed_all()
    theirs = np.stack([as_array(COMPARED[name](picture)) for _ in range(1000)]).astype(np.float32)
    ours = draws(COMPARED[name], 4000)
    # Pixels may differ by a level, and so their means by a little. A little noise keeps that from counting.
    level = np.ptp(theirs) / 255
    blur = np.random.default_rng(0).normal
    for mine, reference in zip(measures(ours), measures(theirs), strict=True):
        spread = 0.02 * reference.std() + 0.1 * level
        assert stats.ks_2samp(blur(mine, spread), blur(reference, spread)).pvalue > UNLIKELY


def test_noise_is_standard_normal_and_new_for_each_value(one):
    erased = one[1]([T.Normalize(-100, 1), T.RandomErasing(1, value="random")], 500)
    values = erased[erased < 50]
    assert stats.kstest(values, "norm").pvalue > UNLIKELY
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.01
