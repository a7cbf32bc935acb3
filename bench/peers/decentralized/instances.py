"""Instances, each as a section of our config and as the same numbers in arrays."""

import gzip
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from peers.decentralized.problems import (
    Linear,
    Meta,
    Problem,
    Quadratic,
    ShortLinear,
    StackedLinear,
)

Numbers: TypeAlias = NDArray[Any]
SEED = 1
LONG_SHARD = 200


@dataclass(frozen=True)
class Instance:
    """A problem's arrays, with the agent first, and the lengths of x and y."""

    problem: type[Problem]
    data: dict[str, Numbers]
    x_length: int
    y_length: int


def dealt(rows: Numbers, agents: int) -> Numbers:
    """Give row j to agent j mod `agents`."""
    return rows.reshape(-1, agents, rows.shape[1]).swapaxes(0, 1)


def linear(sets: dict[str, tuple[Numbers, Numbers]], agents: int) -> Instance:
    """Deal out rows and their targets."""
    data = {}
    for part, (rows, targets) in sets.items():
        data[part] = dealt(rows, agents)
        data[part + "_target"] = dealt(targets, agents).swapaxes(1, 2)
    _, shard, features = data["train"].shape
    classes = data["train_target"].shape[1]
    problem: type[Problem] = ShortLinear if classes == 1 else Linear
    if shard > LONG_SHARD:
        problem = StackedLinear
        data |= {part + "_transposed": data[part].mT for part in sets}
    return Instance(problem, data, features, features * classes)


def data_file(name: str) -> Path:
    """Find a file of a named data set where bilevel keeps it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "bilevel")
    shared = Path(os.environ.get("BILEVEL_DATA") or cache, name)
    return shared if shared.exists() else cache / name


def mnist(rows: int, agents: int) -> Instance:
    """Read the first images for training, and as many more for validation."""

    def read(name: str, header: int) -> Numbers:
        packed = data_file(f"mnist/train-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    images = read("images-idx3", 16).reshape(-1, 784)
    targets = np.eye(10)[read("labels-idx1", 8)]
    parts = {"train": slice(rows), "val": slice(rows, 2 * rows)}
    return linear({part: (images[at] / 255, targets[at]) for part, at in parts.items()}, agents)


def normals(purpose: bytes, draws: Numbers, count: int) -> Numbers:
    """Give `count` normals for each draw, from the Philox blocks that bilevel takes."""
    word, low = np.uint64(32), np.uint64(0xFFFFFFFF)
    block, draw = np.meshgrid(np.arange((count + 3) // 4, dtype=np.uint64), draws.astype(np.uint64))
    a, b, c, d = block, draw, np.uint64(0), np.uint64(int.from_bytes(purpose, "big"))
    for turn in range(10):
        keys = np.array([SEED + turn * 0x9E3779B9, turn * 0xBB67AE85], np.uint64) & low
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b = second >> word ^ b ^ keys[0], second & low
        c, d = first >> word ^ d ^ keys[1], first & low
    radius = np.sqrt(-2 * np.log((np.stack([a, c], axis=2) + 0.5) / 2**32))
    angle = 2 * np.pi * np.stack([b, d], axis=2) / 2**32
    pairs = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=3)
    return pairs.reshape(len(draws), -1)[:, :count]


def gaussian(rows: int, agents: int, features: int = 50, noise: float = 0.1) -> Instance:
    """Draw the rows of synthetic-logistic."""
    weights = normals(b"logw", np.zeros(1), features)[0]
    norm = np.linalg.norm(weights)
    scale = 1 + (min(agents, 8) - 1) * (np.arange(rows)[:, None] % agents) / max(agents - 1, 1)
    sets = {}
    for index, part in enumerate(("train", "val")):
        draws = index * rows + np.arange(rows)
        along, error = np.hsplit(normals(b"logm", draws, 2), 2)
        free = normals(b"loga", draws, features)
        values = free + (along - free @ weights[:, None] / norm) * weights / norm
        sets[part] = scale * values, scale * norm * along + noise * error > 0
    return linear(sets, agents)


def quadratic(agents: int, p: int = 4, q: int = 6) -> Instance:
    """Draw a quadratic for each agent, to be given to bilevel in its config."""
    random = np.random.default_rng(SEED)

    def draw(*shape: int) -> Numbers:
        return random.normal(size=shape) + random.normal(size=(agents, *shape))

    m = draw(q, q)
    data = {"A": np.eye(q) + m @ m.mT / (2 * q), "B": draw(q, p) / np.sqrt(p)}
    data |= {"b": draw(q), "c": draw(q), "d": draw(p)}
    return Instance(Quadratic, {name: values.round(4) for name, values in data.items()}, p, q)


def few_shot_samples(agents: int, tasks: int = 4, ways: int = 5) -> dict[str, Numbers]:
    """Draw a start and noisy samples of each way, in the default sizes of meta-learning."""
    random, features, hidden = np.random.default_rng(SEED), 192, 32
    centres = random.normal(scale=0.1, size=(tasks, ways, features))
    weights = random.normal(scale=features**-0.5, size=features * hidden)
    drawn = {"x0": np.append(weights, np.zeros(hidden))}
    for part, shots in (("support", 5), ("query", 15), ("test", 1)):
        means = centres.repeat(shots, axis=1)
        drawn[part] = means + random.normal(scale=0.2, size=(agents, *means.shape))
    return {name: values.round(3) for name, values in drawn.items()}


def few_shot(agents: int, ways: int = 5) -> Instance:
    """Arrange those samples for the peers."""
    drawn = few_shot_samples(agents, ways=ways)
    data = {"x0": drawn["x0"]}
    for part in ("support", "query"):
        data[part] = np.concatenate([drawn[part], np.ones_like(drawn[part][..., :1])], axis=3)
        data[part + "_target"] = np.eye(ways).repeat(drawn[part].shape[2] // ways, axis=0)
    _, tasks, _, features = data["query"].shape
    return Instance(Meta, data, len(data["x0"]), tasks * len(data["x0"]) // features * ways)
