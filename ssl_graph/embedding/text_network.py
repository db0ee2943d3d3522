"""Sentence models, with the pooling and the length that their sentence-transformers files state."""

import json
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from ssl_graph.embedding.batches import in_batches
from ssl_graph.embedding.bert import Bert
from ssl_graph.embedding.hub import Weights
from ssl_graph.embedding.network import Network, Piece, at_most, load_model
from ssl_graph.errors import Unreadable

_BATCH_TOKENS = 2048  # On a CPU, more no longer fit its cache. A GPU takes eight times as many.
_LONG = 128  # Attention grows with the square of the length, so longer texts get half a batch.
_OLD_MODES = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean"}
_ACTIVATIONS = {"Tanh": nn.Tanh, "Identity": nn.Identity, "GELU": nn.GELU, "ReLU": nn.ReLU}


class TextNetwork(Network):
    chunk, threads = 4096, 1  # The tokenizer has threads of its own, and cannot be shared.

    def __init__(
        self, weights: Weights, prefix: str, is_frozen: bool = False, **config: Any
    ) -> None:
        super().__init__()
        own = Bert.with_tokenizer(weights) if is_frozen else None
        self.model, self.tokenizer = own or (_encoder(weights, config), tokenizer_of(weights))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        if self.tokenizer.get_vocab_size() <= len(self.tokenizer.get_added_tokens_decoder()):
            raise FileNotFoundError("it has no tokenizer.json")
        stated = SimpleNamespace(**weights.json("config.json")) if own else self.model.config
        positions = getattr(stated, "max_position_embeddings", None) or 0
        self.pad = getattr(stated, "pad_token_id", None) or 0
        # T5 has no limit, and RoBERTa keeps two positions for itself.
        self.longest = positions - 2 * (positions % 8 == 2) if positions > 0 else None
        self.prefix = prefix
        self.follow(weights)

    def follow(self, weights: Weights) -> None:
        """Take the length and the pooling from these files."""
        stated = weights.json("sentence_bert_config.json")
        self.lower_case = stated.get("do_lower_case", False)
        most = weights.json("tokenizer_config.json").get("model_max_length") or 10**9
        self.length = stated.get("max_seq_length") or int(min(most, self.longest or 512))
        vars(self).pop("widths", None)
        self.modes, self.unpooled, self.head = ["mean"], 0, nn.Sequential()
        for module in weights.json("modules.json"):
            self._add(module["type"].rpartition(".")[2], module["path"], weights)

    def _add(self, kind: str, path: str, weights: Weights) -> None:
        config = weights.json(f"{path}/config.json") if path else {}
        if kind == "Pooling":
            old = [key[13:] for key, on in config.items() if "pooling_mode_" in key and on]
            stated = np.ravel(config.get("pooling_mode") or old or "mean").tolist()
            self.modes = [_OLD_MODES.get(mode, mode) for mode in stated]
            if self.prefix and not config.get("include_prompt", True):
                is_special = self.tokenizer.encode(self.prefix).special_tokens_mask
                self.unpooled = len(is_special) - is_special[-1]
        elif kind == "Dense":
            linear = nn.Linear(config["in_features"], config["out_features"], config["bias"])
            stored = load_file(weights.folder / path / "model.safetensors")
            linear.load_state_dict({k.removeprefix("linear."): v for k, v in stored.items()})
            self.head.extend([linear, _ACTIVATIONS[config["activation_function"].split(".")[-1]]()])
        elif kind not in ("Transformer", "Normalize"):
            raise ValueError(f"its module {kind} is not supported")

    def example(self) -> str:
        return "example"

    def prepare(self, examples: Sequence[Any]) -> list[list[Piece] | Unreadable]:
        return [
            [(ids, 1)] if len(ids) <= self.length else self.pieces(text)
            for text, ids in zip(examples, self._tokens(examples), strict=True)
        ]

    def pieces(self, example: Any) -> list[Piece]:
        """Passages of one length, each with the prefix."""
        spans = self.tokenizer.encode(example, add_special_tokens=False).offsets
        starts = [start for start, _ in spans] or [0]
        room = max(1, self.length - len(self._tokens([""])[0]))
        step = -(-len(starts) // -(-len(starts) // room))
        starts += [len(example)] * step
        passages = [
            example[starts[i] : starts[i + step]]
            for i in at_most(range(0, len(starts) - step, step))
        ]
        self.tokenizer.enable_truncation(self.length)
        try:
            return [(ids, len(ids)) for ids in self._tokens(passages)]
        finally:
            self.tokenizer.no_truncation()

    def _tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        texts = [self.prefix + (text.lower() if self.lower_case else text) for text in texts]
        return [
            np.array(each.ids or [0], np.int32)
            for batch in in_batches(texts, characters=50_000)
            for each in self.tokenizer.encode_batch_fast(batch)
        ]

    def batches(self, pieces: list[Piece]) -> Iterator[tuple[list[int], list[np.ndarray]]]:
        lengths = np.array([len(ids) for ids, _ in pieces])
        waiting = np.argsort(-lengths, kind="stable")
        room = _BATCH_TOKENS * (1 if self.model.device.type == "cpu" else 8)
        while len(waiting):
            length = lengths[waiting[0]]
            rows = room // length // (2 if length > _LONG else 1)
            batch, waiting = np.split(waiting, [max(1, rows)])
            mask = np.arange(lengths[batch[0]]) < lengths[batch, None]
            ids = np.full(mask.shape, self.pad, np.int64)
            ids[mask] = np.concatenate([pieces[i][0] for i in batch])
            yield batch.tolist(), [ids, mask.astype(np.int64)]

    def blocks(self, *inputs: Tensor) -> list[Tensor]:
        ids, mask = inputs
        given = {"inputs_embeds" if ids.is_floating_point() else "input_ids": ids}
        tokens = self.model(**given, attention_mask=mask)[0].float()
        places = mask.cumsum(1) * mask  # From 1.
        pooled = [_pooled(mode, tokens, places * (places > self.unpooled)) for mode in self.modes]
        return [self.head(torch.cat(pooled, 1))]


class ShiftedTokens(nn.Module):
    """A tokenizer's output as the rows of the encoder `Tokens`."""

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return (ids + 1) * mask


def tokenizer_of(weights: Weights) -> Tokenizer:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(weights.folder, trust_remote_code=False).backend_tokenizer


def exported_tokenizer(tokenizer: Tokenizer, length: int, pad: int) -> dict[str, Any]:
    """What an export says of it. Its own file may cut and pad at another length than ours."""
    exported = Tokenizer.from_str(tokenizer.to_str())
    exported.enable_truncation(length)
    exported.enable_padding(pad_id=pad, pad_token=exported.id_to_token(pad))
    return {"max_length": length, "tokenizer": json.loads(exported.to_str())}


def _encoder(weights: Weights, config: dict[str, Any]) -> Any:
    """The part of the model that embeds."""
    model = load_model(weights, **config)
    if model.main_input_name != "input_ids" or hasattr(model, "vision_model"):
        raise ValueError(f"it is of the family {model.config.model_type}, which is not for text")
    is_wrapper = model.config.is_encoder_decoder or type(model).__name__.endswith("T5EncoderModel")
    return model.get_encoder() if is_wrapper else model


def _pooled(mode: str, tokens: Tensor, places: Tensor) -> Tensor:
    """`places` is 0 for the tokens that do not count."""
    counts = (places > 0).float()
    if mode == "cls":
        return tokens[:, 0]
    if mode == "max":
        return tokens.masked_fill(counts[..., None] == 0, -1e9).amax(1)
    if mode == "lasttoken":
        counts = (places == places.amax(1, keepdim=True)).float()
    elif mode == "weightedmean":
        counts = places.float()
    elif mode not in ("mean", "mean_sqrt_len_tokens"):
        raise ValueError(f"its pooling {mode} is not supported")
    total = counts.sum(1, keepdim=True).clamp(min=1)
    return (counts[:, None] @ tokens)[:, 0] / (total.sqrt() if "sqrt" in mode else total)
