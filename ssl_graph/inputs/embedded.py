"""What the encoders with a pretrained model share: only examples that are new reach the model."""

import json
import logging
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from tqdm import tqdm

from ssl_graph.data.dataset import Part
from ssl_graph.embedding.cache import VectorCache, content_key
from ssl_graph.embedding.hub import Weights, find_weights
from ssl_graph.embedding.sharing import SHARE, blocks_of, helped
from ssl_graph.errors import Unreadable, refusing
from ssl_graph.inputs.source import Encoded, Encoder, gathered

if TYPE_CHECKING:
    from ssl_graph.embedding.network import Network

# After each chunk, it is called with the number of examples that are done, and their total.
WATCHER = ContextVar[Callable[[int, int], None]]("watcher", default=lambda done, total: None)
_ANNOUNCED = 60  # A longer wait is announced, in seconds.
_WIDTHS = b"widths"  # Cached as well, so that a later round need not load torch.
_Vectors = dict[bytes, np.ndarray | Unreadable]  # By the key of each example's content.

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Embedding(Encoder):
    """Encodes each example as a pretrained model's vector, and caches that by its content.

    A row is the model's summary of the example, then its means at some layers, each of length 1.
    """

    noun: ClassVar[str]

    model: str
    fingerprint: str
    revision: str | None = None
    layers: int = 0
    precision: str = "32"
    widths: Sequence[int] = ()  # Of the summary, and of each layer.

    @abstractmethod
    def _build(self, weights: Weights) -> "Network": ...

    def measured(self) -> Self:
        """Return this encoder with its `widths`. A model that does not suit is refused here."""
        with closing(VectorCache(self._recipe)) as cache:
            widths = cache.get(_WIDTHS)
            if widths is None:
                widths = np.array(self._network().widths)
                cache.put({_WIDTHS: widths})
        return replace(self, widths=widths.astype(int).tolist())

    @property
    def parts(self) -> list[Part]:
        spans = list(pairwise(np.cumsum([0, *self.widths]).tolist()))
        parts = []
        if spans:
            parts.append(Part("last layer", "embedding", spans[:1]))
        if len(spans) > 1:
            parts.append(Part("layers", "embedding", spans))
        return parts

    @property
    def weights(self) -> Weights:
        return stored_weights(self.model, self.revision).as_trained_on(self.fingerprint)

    @cached_property
    def _found_weights(self) -> Weights:
        return self.weights

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what was found and loaded, since another machine keeps the model elsewhere."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def warm_up(self) -> None:
        with self._slot.in_use:
            self._network()

    def with_pretrained(self, folder: str) -> Self:
        return replace(self, model=folder)

    def embed(self, examples: Sequence[Any] | np.ndarray) -> Encoded:
        weights = self._found_weights  # Even with all vectors at hand, another model is an error.
        keys: list[bytes | Unreadable] = []
        for example in examples:
            try:
                keys.append(content_key(example))
            except Unreadable as error:
                keys.append(error)
        rows = {key: row for row, key in enumerate(keys) if isinstance(key, bytes)}
        with closing(VectorCache(self._recipe)) as cache:
            vectors = _cached(cache, rows)
            new = {key: examples[row] for key, row in rows.items() if key not in vectors}
            new = self._in_reading_order(new)
            if new:
                with self._slot.in_use, self._refusing_faults(), helped(self, list(new.values())):
                    vectors |= self._embed_new(new, cache, weights)
        return gathered([key if isinstance(key, Unreadable) else vectors[key] for key in keys])

    def _in_reading_order(self, new: dict[bytes, Any]) -> dict[bytes, Any]:
        return new

    def _embed_new(self, new: dict[bytes, Any], cache: VectorCache, weights: Weights) -> _Vectors:
        """Embed examples, and cache each chunk at once, so that an interruption loses little."""
        vectors: _Vectors = {}
        is_hidden = SHARE.get().number > 0 or len(new) < 16
        disable = True if is_hidden else None  # With None, tqdm shows it only in a terminal.
        with tqdm(total=len(new), desc="Embedding", delay=1, disable=disable) as progress:
            for block in blocks_of(list(new)):
                vectors |= _cached(cache, block)  # Another process may have done some meanwhile.
                missing = [key for key in block if key not in vectors]
                if not missing:
                    continue
                keys = iter(missing)
                network, began = self._network(weights), time.monotonic()
                for chunk in network.embed([new[key] for key in missing]):
                    if not vectors:
                        self._announce(
                            (time.monotonic() - began) / len(chunk), len(new) - len(chunk)
                        )
                    done = {next(keys): vector for vector in chunk}
                    cache.put({k: v for k, v in done.items() if isinstance(v, np.ndarray)})
                    vectors |= done
                    progress.update(len(vectors) - progress.n)
                    WATCHER.get()(len(vectors), len(new))
        return vectors

    def _announce(self, seconds_each: float, left: int) -> None:
        if seconds_each * left > _ANNOUNCED and SHARE.get().number == 0:
            minutes = seconds_each * left / 60
            log.info(
                f"Time     {self.model} needs about {minutes:.0f} min more for the {self.noun}"
            )

    @property
    def _slot(self) -> "_Slot":
        """The model is loaded once. It stays with this encoder, and serves the next one like it."""
        key = self._recipe, SHARE.get().accelerator, SHARE.get().device
        own_slots = vars(self).setdefault("_slots", {})  # The dataclass is frozen.
        if key not in own_slots:
            own_slots[key] = _held(*key)
        return own_slots[key]

    def _network(self, weights: Weights | None = None) -> "Network":
        slot = self._slot
        if slot.network is None:
            with self._refusing_faults():
                slot.network = self._build(weights or self.weights).placed(self.precision)
        return slot.network

    def _refusing_faults(self) -> AbstractContextManager[None]:
        # An unfit model or a damaged file fails in many ways.
        return refusing(f"cannot embed {self.noun} with {self.model}", Exception)

    @cached_property
    def _recipe(self) -> str:
        """Everything that decides a vector but the example. The fingerprint names the model."""
        deciding = asdict(self) | {"model": None, "revision": None, "widths": None}
        return f"{self.name} {json.dumps(deciding)}"


def restore_embedding(kind: str, values: dict[str, Any]) -> Embedding:
    return {encoder.name: encoder for encoder in subclasses_of(Embedding)}[kind].restore(values)


def subclasses_of(base: type) -> list[Any]:
    """Return all classes that derive from `base`, also indirectly, the nearest ones first."""
    found: list[Any] = base.__subclasses__()
    for subclass in found:  # The loop also reaches what it adds.
        found += subclass.__subclasses__()
    return found


def stored_weights(model: str, revision: str | None) -> Weights:
    """Find the pretrained model that a stored run names."""
    return find_weights(model, "name it with --pretrained FOLDER", revision)


def _cached(cache: VectorCache, keys: Iterable[bytes]) -> _Vectors:
    found = {key: cache.get(key) for key in keys}
    return {key: vector for key, vector in found.items() if vector is not None}


@dataclass
class _Slot:
    network: "Network | None" = None
    # A tokenizer serves one thread at a time.
    in_use: AbstractContextManager = field(default_factory=threading.RLock)


@lru_cache(maxsize=1)
def _held(recipe: str, accelerator: str, device: int) -> _Slot:
    """Return the place for a model. The last one asked for outlives its encoder."""
    return _Slot()
