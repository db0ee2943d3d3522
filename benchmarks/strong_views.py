"""Our strong views against kornia's, on a batch of CIFAR's shape. Needs `pip install kornia`.

Kornia's RandAugment draws its operations once for the whole batch. Ours are drawn per image, which
kornia can only do by being called on groups of images, so both ways are timed.
"""

import timeit

import torch
from kornia.augmentation import RandomErasing
from kornia.augmentation.auto import RandAugment

from ssl_graph.augment.strong import OPERATIONS, cutout, rand_augment

x = torch.rand(96, 3, 32, 32)
theirs, erase = RandAugment(n=2, m=15), RandomErasing(p=1.0)
groups = x.chunk(len(OPERATIONS["photographs"]))
candidates = {
    "ours": lambda: cutout(rand_augment(x, "photographs", 2), 0.5),
    "kornia, one draw a batch": lambda: erase(theirs(x)),
    "kornia, one draw a group": lambda: erase(torch.cat([theirs(group) for group in groups])),
}
with torch.no_grad():
    seconds = {
        name: min(timeit.repeat(f, number=30, repeat=3)) / 30 for name, f in candidates.items()
    }
for name, taken in seconds.items():
    print(f"{name:26} {1000 * taken:6.1f} ms   {taken / seconds['ours']:.1f} × ours")
