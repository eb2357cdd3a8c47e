"""Feeds a pack to TensorFlow through tf.data. It needs no torch.

    python feed_tensorflow.py PACK [EPOCHS]

With TF_CONFIG set, each process is one worker of MultiWorkerMirroredStrategy. Under Horovod, call
`make_loader(data, hvd.rank(), hvd.size())` and give `as_tf_data(loader)` to `model.fit`, with
`steps_per_epoch=len(loader)`.
"""

import argparse

import tensorflow as tf

import lumi_pack as lp
from lumi_pack import transforms as T

SIZE = 32
BATCH_SIZE = 16  # For each GPU, or for each worker that has none.


def make_loader(data: lp.Dataset, rank: int, world_size: int) -> lp.Loader:
    transform = [T.RandomResizedCrop(SIZE, scale=(0.6, 1)), T.RandomHorizontalFlip(), T.Normalize(0.5, 0.25)]
    return lp.Loader(
        data,
        BATCH_SIZE,
        transform=transform,
        drop_last=True,
        rank=rank,
        world_size=world_size,
        channels_last=True,
        output="numpy",
    )


def as_tf_data(loader: lp.Loader) -> tf.data.Dataset:
    """Endless: each pass over the loader is its next epoch, of `len(loader)` steps on every rank."""
    images = tf.TensorSpec((BATCH_SIZE, SIZE, SIZE, 3), tf.float32)
    labels = tf.TensorSpec((BATCH_SIZE,), tf.int64)
    one_epoch = tf.data.Dataset.from_generator(lambda: map(tuple, loader), output_signature=(images, labels))
    return one_epoch.repeat()


def make_model(classes: int) -> tf.keras.Model:
    layers = tf.keras.layers
    halving = [layers.Conv2D(width, 3, strides=2, activation="relu") for width in (16, 32, 64)]
    return tf.keras.Sequential(
        [layers.Input((SIZE, SIZE, 3)), *halving, layers.Flatten(), layers.Dense(classes)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pack")
    parser.add_argument("epochs", nargs="?", type=int, default=5)
    args = parser.parse_args()

    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    data = lp.Dataset(args.pack, mode="RGB")
    steps = 0

    # Unlike experimental_distribute_dataset, this way does not shard the loader's share again.
    def for_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
        nonlocal steps
        loader = make_loader(data, context.input_pipeline_id, context.num_input_pipelines)
        # A step takes one batch for each of the worker's GPUs.
        steps = len(loader) * context.num_input_pipelines // context.num_replicas_in_sync
        return as_tf_data(loader)

    batches = iter(strategy.distribute_datasets_from_function(for_worker))
    tf.keras.utils.set_random_seed(0)
    with strategy.scope():
        model = make_model(len(data.classes))
        optimizer = tf.keras.optimizers.Adam(2e-3)

    def learn(images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(images, training=True))
            loss = tf.nn.compute_average_loss(losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    @tf.function
    def step(batch: tuple) -> tf.Tensor:
        return strategy.reduce("SUM", strategy.run(learn, batch), axis=None)

    for epoch in range(args.epochs):
        total = sum(float(step(next(batches))) for _ in range(steps))
        print(f"epoch {epoch}: {steps} steps, loss {total / steps:.3f}")


if __name__ == "__main__":
    main()
