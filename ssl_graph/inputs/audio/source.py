"""Sound files, and their encoder: a pretrained model's vectors."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ssl_graph.data.dataset import Clip
from ssl_graph.embedding.choice import Pretrained
from ssl_graph.embedding.hub import Weights
from ssl_graph.errors import InputError, Unreadable, require_extra
from ssl_graph.inputs.embedded import Embedding
from ssl_graph.inputs.folders import Files
from ssl_graph.inputs.source import RECIPES, Encoded, Encoder, Exportable, Source
from ssl_graph.reading.recordings import FORMATS, Stretch
from ssl_graph.reading.waves import Sound, preview_mp3, share_above

if TYPE_CHECKING:
    from ssl_graph.embedding.audio_network import AudioNetwork

DEFAULT_MODEL = "openai/whisper-base"
_HIGHEST = 8000  # Hz. The models take 16,000 samples a second.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Sounds(Files):
    noun = "audio clips"
    suffixes = tuple(FORMATS)
    recipe = RECIPES["embedded"]

    stretches: Sequence[Stretch] = ()  # One of each row's file, if the rows are not whole files.

    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> Encoder:
        self.rehearse(image_size)
        if pretrained is None:
            raise InputError("audio needs features=pretrained")
        return SoundEmbeddings(**pretrained.fields(pretrained.weights(DEFAULT_MODEL))).measured()

    def rehearse(self, image_size: int) -> None:
        """Warn if the sound of many clips is too high for the model, as that of bats is."""
        files, shares = self.as_sounds(), []
        for file in files[:: 1 + len(files) // 40]:
            with suppress(Unreadable):
                shares.append(share_above(file, _HIGHEST))
        count = sum(share > 0.5 for share in shares)
        if count > len(shares) / 4:
            log.warning(
                f"Warning: in {count} of {len(shares)} clips that were checked, most of the sound "
                f"lies above {_HIGHEST // 1000} kHz, where the model hears nothing. Slow the clips "
                "down first, as by saving their samples at a tenth of their rate"
            )

    def preview(self, row: int) -> Clip:
        return Clip(partial(preview_mp3, (self.stretches or self.files)[row]))

    def as_sounds(self) -> Sequence[Sound]:
        require_extra("audio", "audio", "soundfile")
        return self.stretches or self.files


@dataclass(frozen=True)
class SoundEmbeddings(Embedding):
    name = "sound_embeddings"
    noun = "audio"
    suffix = ".wav"

    def __call__(self, source: Source) -> Encoded:
        return self.embed(source.as_sounds())

    def _in_reading_order(self, new: dict[bytes, Any]) -> dict[bytes, Any]:
        """A recording's stretches come together, so that it is opened once."""
        if all(isinstance(sound, Stretch) for sound in new.values()):
            return dict(sorted(new.items(), key=lambda item: item[1]))
        return new

    def exportable(self) -> Exportable:
        network = self._build(self.weights)
        _, inputs = next(network.batches(network.pieces(network.example()) * 2))
        example = dict(zip(("x", "seconds"), inputs, strict=False))  # Only Whisper has the second.
        # Time is the last axis of a wave and of Whisper's spectrogram. AST's has a fixed length.
        has_any_length = network.is_whisper or inputs[0].ndim == 2
        free_axes = {"x": inputs[0].ndim - 1} if has_any_length else {}
        about = {"feature_extractor": network.extractor.to_dict()}
        return Exportable(network, example, about, free_axes)

    def _build(self, weights: Weights) -> "AudioNetwork":
        from ssl_graph.embedding.audio_network import AudioNetwork

        return AudioNetwork(weights, self.layers)
