"""A pretrained image or text model as the classifier's body."""

from importlib.util import find_spec
from typing import Any, Literal

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from ssl_graph.embedding.hub import find_weights
from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.images import source as images
from ssl_graph.inputs.text import sentences
from ssl_graph.networks.classifier import Output
from ssl_graph.networks.resizing import repeatable_resizing
from ssl_graph.reading.pixels import Framing
from ssl_graph.settings import checked


class PretrainedClassifier(nn.Module):
    """The features are the model's pooled vectors, standardised. A linear head starts at 0.

    Its state leaves out the weights that are not trained, so that a checkpoint stays small.
    """

    body: Any
    fingerprint: Tensor

    @checked
    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_classes: int,
        backbone: str | None = None,
        size: PositiveInt = 224,
        length: PositiveInt = 128,
        blocks: PositiveInt | None = None,
        train: Literal["all", "lora"] | NonNegativeInt = "all",
        lora_rank: PositiveInt = 8,
        lr_share: PositiveFloat = 0.02,
        layers: NonNegativeInt = 0,
    ) -> None:
        super().__init__()
        if len(input_shape) != 1 and (len(input_shape) != 3 or input_shape[0] not in (1, 3)):
            raise ValueError(f"it takes images or text, not rows of the shape {input_shape}")
        self.takes_text, self.size = len(input_shape) == 1, size
        default = sentences.DEFAULT_MODEL if self.takes_text else images.DEFAULT_MODEL
        self.weights = find_weights(backbone or default, "add model.backbone=FOLDER")
        with refusing(f"cannot train {self.weights.name}", Exception):
            self.body = self._body(blocks, layers)
            self.add_head(num_classes)
        if self.takes_text and length > (self.body.longest or length):
            raise ValueError(f"length={length} is more than {self.weights.name} takes")
        self._choose_weights(train, lora_rank)
        self.body.share_of_lr = lr_share
        self.train()
        for layer in self.body.modules():  # A batch is too small to replace their statistics.
            if isinstance(layer, nn.modules.batchnorm._BatchNorm):  # noqa: SLF001
                layer.eval()

        self.register_buffer(
            "fingerprint", torch.tensor(list(bytes.fromhex(self.weights.fingerprint)))
        )
        trained = {name for name, p in self.body.named_parameters() if p.requires_grad}
        self.unchanged = [name for name in self.body.state_dict() if name not in trained]
        self.register_state_dict_post_hook(_leave_out_unchanged)
        self.register_load_state_dict_pre_hook(_put_back_unchanged)

    def forward(self, x: Tensor) -> Output:
        with repeatable_resizing():
            features = self.standardize(self.body(*self._inputs(x)))
        return Output(features, self.head(features))

    def continuous(self, x: Tensor) -> Tensor:
        """Tokens as their word vectors, each followed by a 1, so that methods can mix them."""
        if x.is_floating_point():
            return x
        vectors = self.body.model.get_input_embeddings()((x - 1).clamp(min=0))
        return F.pad(vectors, (0, 1), value=1) * (x > 0)[..., None]

    def _inputs(self, x: Tensor) -> list[Tensor]:
        if not self.takes_text:
            if x.shape[2:] != (self.size, self.size):
                x = F.interpolate(
                    x, self.size, mode="bilinear", antialias=min(x.shape[2:]) > self.size
                )
            return [255 * x.expand(-1, 3, -1, -1)]
        if x.ndim == 2 and x.is_floating_point():
            raise InputError("model=pretrained takes images or text, not columns of numbers")
        x = self.continuous(x)
        mask = x[..., -1] > 0.25
        if not torch.compiler.is_compiling():  # Most of a batch of short texts is padding.
            used = 1 + int((mask.any(0) * torch.arange(mask.shape[1], device=x.device)).max())
            x, mask = x[:, :used], mask[:, :used]
        return [x[..., :-1], mask.long()]

    def _body(self, blocks: int | None, layers: int) -> nn.Module:
        from ssl_graph.embedding.image_network import ImageNetwork
        from ssl_graph.embedding.text_network import TextNetwork

        depth = self.weights.json("config.json").get("num_hidden_layers")
        if blocks and not (depth and blocks <= depth):
            raise InputError(
                f"model.blocks={blocks}: {self.weights.name} has {depth or 'no number of'} blocks"
            )
        config = {"num_hidden_layers": blocks} if blocks else {}
        if self.takes_text:
            return TextNetwork(self.weights, sentences.own_prefix(self.weights), **config)
        return ImageNetwork(self.weights, self.size, Framing(), layers, **config)

    def add_head(self, num_classes: int) -> None:
        width = sum(self.body.widths)
        self.standardize = nn.BatchNorm1d(width, affine=False, eps=1e-8)
        self.head = nn.Linear(width, num_classes)
        # Until the head has learned something, no gradient distorts the backbone.
        nn.init.zeros_(self.head.weight), nn.init.zeros_(self.head.bias)

    def _choose_weights(self, train: str | int, rank: int) -> None:
        model = self.body.model
        stacks = (m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m))
        blocks = max(stacks, key=lambda stack: sum(p.numel() for p in stack.parameters()))
        self.body.requires_grad_(train == "all")
        if train == "lora":
            if not find_spec("peft"):
                raise InputError("model.train=lora needs: pip install 'ssl-graph[lora]'")
            import peft

            inside = set(blocks.modules())
            names = [
                n for n, m in model.named_modules() if m in inside and isinstance(m, nn.Linear)
            ]
            if not names:
                raise InputError(f"model.train=lora: {self.weights.name} has no linear layers")
            config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=names)
            peft.inject_adapter_in_model(config, model)
        elif isinstance(train, int) and train:
            blocks[-train:].requires_grad_(True)
        if self.takes_text:  # Words that the data lacks would fall out of step with the others.
            model.get_input_embeddings().requires_grad_(False)

        # DDP waits for the gradient of every weight, such as that of a pooler that is not used.
        if trained := [p for p in self.body.parameters() if p.requires_grad]:
            _, example = next(self.body.batches(self.body.pieces(self.body.example())))
            with torch.enable_grad():
                output = self.body(*map(torch.from_numpy, example)).sum()
            for p, gradient in zip(
                trained, torch.autograd.grad(output, trained, allow_unused=True), strict=True
            ):
                p.requires_grad_(gradient is not None)


def _leave_out_unchanged(network: Any, state: dict[str, Tensor], prefix: str, _: Any) -> None:
    for name in network.unchanged:
        del state[f"{prefix}body.{name}"]


def _put_back_unchanged(network: Any, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    stored = state.get(f"{prefix}fingerprint", network.fingerprint)
    then = network.weights.as_trained_on(bytes(stored.tolist()).hex())
    if then != network.weights and network.takes_text:
        network.body.follow(then)
        if sum(network.body.widths) != network.head.in_features:
            network.add_head(network.head.out_features)
    network.weights, own = then, network.body.state_dict()
    network.unchanged = [name for name in network.unchanged if name in own]
    state.update({f"{prefix}body.{name}": own[name] for name in network.unchanged})
