"""A text's wording in an ONNX graph, which gets only the text's tokens.

The tokens are spelled out again, and each row becomes " its words , like this ". Every n-gram is
a run of those bytes, and is hashed as in training. Accents are lost if the tokenizer drops them.
"""

from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from ssl_graph.features.onnx_graph import FLOAT, INT, ML, Graph
from ssl_graph.inputs.text.wording import BUCKETS, WORD, Wording

_SPACE, _LONGEST = 32, 64  # Bytes. A longer n-gram is not recognised.


class WithWording(nn.Module):
    def __init__(self, sentences: Any, weight: float) -> None:
        super().__init__()
        self.sentences, self.weight = sentences, weight

    def forward(self, ids: Tensor, mask: Tensor, wording: Tensor) -> Tensor:
        return torch.cat([self.sentences(ids, mask), self.weight * wording], 1)


def wording_nodes(wording: Wording, tokenizer: Tokenizer, prefix: str, g: Graph) -> str:
    if wording.is_empty:
        return g.Expand(0.0, g.Concat(g.Shape("input_ids", end=1), [wording.width], axis=0))
    text, rows = _spelled_out(g, tokenizer, prefix)
    starts, stops, offsets = _n_grams(g, text, rows)
    buckets = g.Add(g.Mod(g.Abs(_murmur(g, text, starts, g.Sub(stops, starts))), BUCKETS), offsets)
    known = len(wording.buckets)
    table = {"keys_int64s": wording.buckets.tolist(), "values_int64s": range(known)}
    columns = g.LabelEncoder(buckets, domain=ML, default_int64=known, **table)
    cells = g.Concat(*(g.Unsqueeze(x, [1]) for x in (g.Gather(rows, starts), columns)), axis=1)
    zeros = g.Expand(0.0, g.Concat(g.Shape("input_ids", end=1), [known + 1], axis=0))
    counts = g.ScatterND(zeros, cells, g.Expand(1.0, g.Shape(columns)), reduction="add")
    weighted = g.Mul(g.Relu(g.Add(g.Log(g.cut(counts, 0, known, 1)), 1.0)), wording.rarity)
    first = int(np.searchsorted(wording.buckets, BUCKETS))
    halves = [g.cut(weighted, a, b, 1) for a, b in ((0, first), (first, known)) if a < b]
    weighted = g.Concat(*map(g.unit_length, halves), axis=1)
    return g.unit_length(g.MatMul(weighted, g.Cast(wording.directions, to=FLOAT)))


def _spellings(tokenizer: Tokenizer) -> np.ndarray:
    """Each token's bytes, with spaces wherever a word ends, and then zeros."""
    anchor = tokenizer.encode("a", add_special_tokens=False).ids[:1]
    pairs = [[*anchor, token] for token in range(tokenizer.get_vocab_size())]
    pieces = []
    for token, text in enumerate(tokenizer.decode_batch(pairs, skip_special_tokens=False)):
        if (added := tokenizer.id_to_token(token) or "") in ("[UNK]", "<unk>"):
            text = "a\ufffd"
        elif not tokenizer.decode([token]) and added:
            text = "a "
        # Between two letters, a token shows on which sides it joins its neighbours.
        pieces.append(" ".join(WORD.findall(f"{text.casefold()}a"))[1:-1].encode()[:_LONGEST])
    return np.array(pieces)[:, None].view(np.uint8)


def _spelled_out(g: Graph, tokenizer: Tokenizer, prefix: str) -> tuple[str, str]:
    """All rows' bytes in one run, and the row of each."""
    empty = tokenizer.encode(prefix.rstrip()).special_tokens_mask
    skipped = len(empty) - empty[::-1].index(0) if 0 in empty else 0
    ids, mask = (g.cut(name, skipped, axis=1) for name in ("input_ids", "attention_mask"))
    text = g.Mul(g.Cast(g.Gather(_spellings(tokenizer), ids), to=INT), g.Unsqueeze(mask, [2]))
    text = g.Pad(g.Flatten(text), [0, 1, 0, 1], _SPACE)
    rows = g.Gather(g.NonZero(text), 0)
    text = g.Compress(text, g.Reshape(g.Greater(text, 0), [-1]))
    spaces = g.Where(g.Equal(text, _SPACE), rows, -1)
    is_kept = g.Or(
        g.Less(spaces, 0), g.Not(g.Equal(spaces, g.cut(g.Pad(spaces, [1, 0], -1), 0, -1)))
    )
    return g.Compress(text, is_kept), g.Compress(rows, is_kept)


def _n_grams(g: Graph, text: str, rows: str) -> tuple[str, str, str]:
    """Where each starts and stops, and BUCKETS for a run of characters."""

    def places(is_wanted: str) -> str:
        return g.Concat(g.Gather(g.NonZero(is_wanted), 0), g.Shape(text), axis=0)

    spaces = places(is_space := g.Equal(text, _SPACE))
    after, next_space = g.Add(g.cut(spaces, 0, -1), 1), g.cut(spaces, 1)
    is_word = g.Less(after, next_space)
    words = g.Compress(after, is_word), g.Compress(next_space, is_word), 0
    found = [words, (g.cut(g.Pad(after, [1, 0]), 0, -1), next_space, 0)]  # A pair spans each space.
    letters = places(g.Not(g.Equal(g.Div(text, 64), 2)))  # In UTF-8, 10xxxxxx continues one.
    passed = g.CumSum(g.Cast(is_space, to=INT), 0)
    for n in 2, 3, 4:
        starts, stops = g.cut(letters, 0, -n), g.cut(letters, n)
        last = g.cut(letters, n - 1, -1)
        is_whole = g.Equal(g.Gather(passed, starts), g.Gather(passed, g.Sub(last, 1)))
        is_run = g.And(is_whole, g.Equal(g.Gather(rows, starts), g.Gather(rows, last)))
        found.append((g.Compress(starts, is_run), g.Compress(stops, is_run), BUCKETS))
    starts, stops = (g.Concat(*(each[i] for each in found), axis=0) for i in (0, 1))
    return starts, stops, g.Concat(*(g.Expand(o, g.Shape(s)) for s, _, o in found), axis=0)


def _murmur(g: Graph, text: str, starts: str, lengths: str) -> str:
    """MurmurHash3 (Appleby, 2011) of each run, as a signed 32-bit number."""

    def times(x: str, factor: int, plus: int = 0) -> str:
        signed = (factor + 2**31) % 2**32 - 2**31  # So that the product fits 64 bits.
        return g.BitwiseAnd(g.Add(g.Mul(x, signed), plus), 2**32 - 1)

    def rotated(x: str, bits: int) -> str:
        return g.Add(times(x, 2**bits), g.Div(x, 2 ** (32 - bits)))

    padded, h = g.Pad(text, [0, _LONGEST + 4]), g.Mul(starts, 0)
    fours = g.cut(padded, 0, -4)
    for i in 1, 2, 3:
        fours = g.Add(fours, g.Mul(g.cut(padded, i, i - 4), 256**i))
    for block in range(0, _LONGEST, 4):
        left = g.Clip(g.Sub(lengths, block), 0, 4)
        k = g.BitwiseAnd(
            g.Gather(fours, g.Add(starts, block)), g.Gather(256 ** np.arange(5) - 1, left)
        )
        h = g.BitwiseXor(h, times(rotated(times(k, 0xCC9E2D51), 15), 0x1B873593))
        h = g.Where(g.Equal(left, 4), times(rotated(h, 13), 5, 0xE6546B64), h)
    h = g.BitwiseXor(h, lengths)
    for bits, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
        h = times(g.BitwiseXor(h, g.Div(h, 2**bits)), factor)
    return g.Sub(h, g.Mul(g.Div(h, 2**31), 2**32))
