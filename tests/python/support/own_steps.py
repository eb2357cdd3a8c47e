"""Steps at the top level of a module, where a spawned worker can find them."""

import os

import numpy as np

started_as = []


def note_start(number):
    started_as.append(number)


def who(image):
    return np.array([os.getpid(), *started_as])


class Noise:
    def __init__(self):
        self.random = np.random.default_rng(0)

    def __call__(self, image):
        return np.asarray(image.resize((8, 8))) + self.random.integers(0, 9, (8, 8, 3), np.uint8)
