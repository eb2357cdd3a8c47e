"""Feeds a pack to JAX, in one process. It needs no torch.

    python feed_jax.py PACK [EPOCHS]

For several processes, give the Loader `rank=jax.process_index()` and `world_size=jax.process_count()`, and
join their batches with `jax.make_array_from_process_local_data`.
"""

import argparse
import itertools

import jax
import jax.numpy as jnp

import lumi_pack as lp
from lumi_pack import transforms as T


def scores(weights: list[jax.Array], images: jax.Array) -> jax.Array:
    x = images / 64 - 2  # Pictures reach the device as uint8, a quarter of the bytes of float32.
    for depth, weight in enumerate(weights):
        x = jax.nn.relu(x) if depth else x
        x = jax.lax.conv_general_dilated(
            x, weight, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
    return x.mean((1, 2))


def mean_loss(weights: list[jax.Array], images: jax.Array, labels: jax.Array) -> jax.Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(scores(weights, images)), labels[:, None], 1).mean()


@jax.jit
def learn(
    weights: list[jax.Array], images: jax.Array, labels: jax.Array
) -> tuple[list[jax.Array], jax.Array]:
    loss, slopes = jax.value_and_grad(mean_loss)(weights, images, labels)
    return jax.tree.map(lambda weight, slope: weight - 0.03 * slope, weights, slopes), loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pack")
    parser.add_argument("epochs", nargs="?", type=int, default=5)
    args = parser.parse_args()

    data = lp.Dataset(args.pack, mode="RGB")
    transform = [T.RandomResizedCrop(32, scale=(0.6, 1)), T.RandomHorizontalFlip()]
    # With drop_last, all batches have one shape, so `learn` is compiled once.
    loader = lp.Loader(data, 16, transform=transform, drop_last=True, channels_last=True, output="numpy")

    draw = jax.nn.initializers.he_normal()
    widths = itertools.pairwise([3, 16, 32, 64, len(data.classes)])
    weights = [draw(jax.random.key(depth), (3, 3, *pair)) for depth, pair in enumerate(widths)]
    for epoch in range(args.epochs):
        loader.set_epoch(epoch)
        total = 0.0
        for images, labels in loader:
            weights, loss = learn(weights, images, labels)
            total += loss
        print(f"epoch {epoch}: {len(loader)} steps, loss {total / len(loader):.3f}")


if __name__ == "__main__":
    main()
