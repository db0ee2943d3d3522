"""Audio models: the mean over time of the last layer, and of some layers before it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.functional import gelu

from ssl_graph.embedding.hub import Weights
from ssl_graph.embedding.network import (
    Batch,
    Network,
    Piece,
    chosen_layers,
    chosen_pieces,
    family_of,
    load_model,
)
from ssl_graph.reading.waves import duration, read_wave

# The longest piece that each family takes, in seconds.
SECONDS = {
    "whisper": 30,
    "audio-spectrogram-transformer": 10,
    **dict.fromkeys(("wav2vec2", "hubert", "wavlm", "data2vec-audio"), 20),
}
_BATCH_SECONDS = 60
_WHISPER_FRAMES = 50  # In each second.


class AudioNetwork(Network):
    def __init__(self, weights: Weights, layers: int) -> None:
        super().__init__()
        family = family_of(weights, SECONDS, "audio")
        self.is_whisper = family == "whisper"
        self.seconds, self.layers = SECONDS[family], layers
        model = load_model(weights, "decoder" if self.is_whisper else "masked_spec_embed")
        self.model = model.encoder if self.is_whisper else model
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(
            weights.folder, trust_remote_code=False
        )
        self.rate = self.extractor.sampling_rate

    def example(self) -> np.ndarray:
        return np.sin(np.arange(2 * self.rate, dtype=np.float32))

    def pieces(self, example: Any) -> list[Piece]:
        """Cut a file into pieces of equal length that fit the model. A wave stays whole."""
        if isinstance(example, np.ndarray):
            return [self._piece(example)]
        total = duration(example)
        count = math.ceil(total / self.seconds)
        length = total / count
        return [
            self._piece(read_wave(example, self.rate, i * length, length))
            for i in chosen_pieces(range(count))
        ]

    def _piece(self, wave: np.ndarray) -> Piece:
        options: dict[str, Any] = {}
        if self.is_whisper:
            # Not padded to 30 s, which is far slower. But a word needs some silence after it.
            seconds = min(self.seconds, np.ceil(len(wave) / self.rate) + 1)
            options["max_length"] = int(seconds * self.rate)
        else:  # The convolutions need a tenth of a second.
            wave = np.pad(wave, (0, max(0, self.rate // 10 - len(wave))))
        features = self.extractor(wave, sampling_rate=self.rate, **options)
        values = np.asarray(features[self.model.main_input_name][0], np.float32)
        return Piece(values, weight=len(wave) / self.rate)

    def batches(self, pieces: list[Piece]) -> Iterator[Batch]:
        """Batch only pieces of one shape, since padding would change their vectors."""
        by_shape = defaultdict(list)
        for index, piece in enumerate(pieces):
            by_shape[piece.values.shape].append(index)
        for indices in by_shape.values():
            size = int(_BATCH_SECONDS / (pieces[indices[0]].weight + 1))
            for start in range(0, len(indices), size):
                batch = indices[start : start + size]
                inputs = [np.stack([pieces[index].values for index in batch])]
                if self.is_whisper:  # It is told the seconds, to leave out the silence after them.
                    inputs.append(np.array([pieces[index].weight for index in batch], np.float32))
                yield batch, inputs

    def blocks(self, *inputs: Tensor) -> list[Tensor]:
        values = inputs[0].to(self.model.dtype)
        if self.is_whisper:
            states = self._whisper_states(values)
            frames = torch.arange(states[0].shape[1], device=values.device)
            heard = (frames < _WHISPER_FRAMES * inputs[1][:, None]).float()
        else:
            output = self.model(values, output_hidden_states=True)
            states = [*output.hidden_states[1:-1], output.last_hidden_state]
            heard = torch.ones_like(states[0][..., 0], dtype=torch.float32)
        *inner, last = chosen_layers(states, max(1, self.layers))
        # A sum serves as the mean, since each block is scaled to length 1.
        return [(heard[:, None] @ state.float())[:, 0] for state in (last, *inner)]

    def _whisper_states(self, spectrogram: Tensor) -> list[Tensor]:
        """Return each layer's output. The encoder's own `forward` takes only exactly 30 s."""
        encoder = self.model
        state = gelu(encoder.conv2(gelu(encoder.conv1(spectrogram)))).transpose(1, 2)
        places = torch.arange(state.shape[1], device=state.device)
        states = [state + encoder.embed_positions(places)]
        for layer in encoder.layers:
            states.append(layer(states[-1], None))
        return [*states[1:-1], encoder.layer_norm(states[-1])]
