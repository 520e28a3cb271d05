"""Reading the sizes and weights of a Piper (VITS) voice out of its ONNX file.

Weights are found through the nodes that use them, because the exporter drops the names of those
that it folds. Nothing here runs the graph, or needs torch.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from affetto_models.config import BlockConfig, StageConfig
from affetto_models.pipelines.dets.config import (
    DEPTH,
    POST_GAIN,
    DecoderConfig,
    EncoderConfig,
    FlowConfig,
)
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.errors import InvalidArgumentError

Layer = tuple[Samples, Samples]


class PiperWeights:
    def __init__(self, path: Path, speaker: int = 0) -> None:
        try:
            graph = onnx.load(path).graph
        except DecodeError as error:
            raise InvalidArgumentError(f"{path} is not an ONNX file") from error
        self._tensors = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer}
        # The exporter stores equal tensors once, and names the copies through Identity nodes.
        for node in graph.node:
            if node.op_type == "Identity" and node.input[0] in self._tensors:
                self._tensors[node.output[0]] = self._tensors[node.input[0]]
        self._nodes = {
            node.name.rpartition("/")[0].strip("/").replace("/", "."): node
            for node in graph.node
            if node.op_type in ("Conv", "ConvTranspose", "Gather")
            and any(name in self._tensors for name in node.input)
        }
        if "enc_p.emb" not in self._nodes:
            raise InvalidArgumentError(f"{path} is not a Piper voice with named nodes")
        self._speaker = self._table("emb_g")[speaker] if "emb_g" in self._nodes else None
        self._couplings = [f"flow.flows.{2 * i}" for i in self._count("flow.flows.{}.pre", 2)][::-1]

    def _count(self, pattern: str, stride: int = 1) -> range:
        absent = (i for i in itertools.count() if pattern.format(i * stride) not in self._nodes)
        return range(next(absent))

    def _table(self, name: str) -> Samples:
        return self._tensors[self._nodes[name].input[0]]

    def _conv(self, name: str) -> Layer:
        _, weight, bias = self._nodes[name].input
        return self._tensors[weight], self._tensors[bias]

    def _linear(self, *names: str) -> Layer:
        weights, biases = zip(*map(self._conv, names), strict=True)
        return np.concatenate(weights).squeeze(2), np.concatenate(biases)

    def _norm(self, name: str) -> Layer:
        return self._tensors[f"{name}.gamma"], self._tensors[f"{name}.beta"]

    def _attribute(self, name: str, attribute: str) -> int:
        return int(next(a.ints[0] for a in self._nodes[name].attribute if a.name == attribute))

    def _with_speaker(self, name: str, condition: str, part: int = 0) -> Layer:
        """One speaker's conditioning is a constant, so it becomes part of the bias."""
        weight, bias = self._conv(name)
        if self._speaker is not None:
            projection, offset = self._linear(condition)
            bias = bias + (projection @ self._speaker + offset).reshape(-1, len(bias))[part]
        return weight, bias

    def _blocks(self, stage: int) -> Iterator[list[list[str]]]:
        """For each block of a stage, return the convolutions inside each residual connection.

        The last stage, which takes half of the decoder's time, loses its second widest block.
        Training makes up for that one; without the widest, rumble and noise stay audible.
        """
        kinds = ["convs"] if "dec.resblocks.0.convs.0" in self._nodes else ["convs1", "convs2"]
        blocks = len(self._count(f"dec.resblocks.{{}}.{kinds[0]}.0"))
        per_stage = blocks // len(self._count("dec.ups.{}"))
        for block in range(stage * per_stage, (stage + 1) * per_stage):
            if block == blocks - 2 and per_stage > 1:
                continue
            stem = f"dec.resblocks.{block}"
            residuals = self._count(f"{stem}.{kinds[0]}.{{}}")
            yield [[f"{stem}.{kind}.{i}" for kind in kinds] for i in residuals]

    def encoder_config(self) -> EncoderConfig:
        symbols, width = self._table("enc_p.emb").shape
        filters, _, kernel = self._conv("enc_p.encoder.ffn_layers.0.conv_1")[0].shape
        _, offsets, head_width = self._tensors["enc_p.encoder.attn_layers.0.emb_rel_k"].shape
        return EncoderConfig(
            symbols=symbols,
            width=width,
            latent=len(self._conv("enc_p.proj")[1]) // 2,
            filters=filters,
            kernel=kernel,
            heads=width // head_width,
            layers=len(self._count("enc_p.encoder.attn_layers.{}.conv_q")),
            window=offsets // 2,
        )

    def flow_config(self) -> FlowConfig:
        _, width, kernel = self._conv("flow.flows.0.enc.in_layers.0")[0].shape
        return FlowConfig(
            latent=self.encoder_config().latent,
            width=width,
            kernel=kernel,
            layers=len(self._count("flow.flows.0.enc.in_layers.{}")),
            couplings=len(self._couplings),
        )

    def decoder_config(self) -> DecoderConfig:
        rates = [self._attribute(f"dec.ups.{i}", "strides") for i in self._count("dec.ups.{}")]
        stages = []
        for index in range(len(rates)):
            _, channels, kernel = self._conv(f"dec.ups.{index}")[0].shape
            blocks = tuple(
                BlockConfig(
                    kernel=self._attribute(block[0][0], "kernel_shape"),
                    dilations=tuple(
                        tuple(self._attribute(conv, "dilations") for conv in residual)
                        for residual in block
                    ),
                )
                for block in self._blocks(index)
            )
            stages.append(
                StageConfig(channels=channels, rate=rates[index], kernel=kernel, blocks=blocks)
            )
        width, latent, _ = self._conv("dec.conv_pre")[0].shape
        return DecoderConfig(latent=latent, width=width, stages=tuple(stages))

    def state(self) -> Arrays:
        """Return every weight that DETS takes over, under DETS's name for it."""
        state = {"encoder.embedding.weight": self._table("enc_p.emb")}
        for index in range(self.encoder_config().layers):
            for theirs, ours in (("emb_rel_k", "relative_keys"), ("emb_rel_v", "relative_values")):
                table = self._tensors[f"enc_p.encoder.attn_layers.{index}.{theirs}"]
                state[f"encoder.layers.{index}.attention.{ours}"] = table[0]
        parts = (self._encoder(), self._durations(), self._flow(), self._decoder())
        for name, (weight, bias) in itertools.chain(*parts):
            state |= {f"{name}.weight": weight, f"{name}.bias": bias}
        return state

    def _encoder(self) -> Iterator[tuple[str, Layer]]:
        for i in range(self.encoder_config().layers):
            ours, stem = f"encoder.layers.{i}", "enc_p.encoder"
            attention = f"{stem}.attn_layers.{i}"
            yield f"{ours}.attention.qkv", self._linear(*(f"{attention}.conv_{x}" for x in "qkv"))
            yield f"{ours}.attention.out", self._linear(f"{attention}.conv_o")
            yield f"{ours}.attention_norm", self._norm(f"{stem}.norm_layers_1.{i}")
            yield f"{ours}.expand", self._conv(f"{stem}.ffn_layers.{i}.conv_1")
            yield f"{ours}.contract", self._conv(f"{stem}.ffn_layers.{i}.conv_2")
            yield f"{ours}.filter_norm", self._norm(f"{stem}.norm_layers_2.{i}")
        yield "encoder.prior", self._linear("enc_p.proj")

    def _durations(self) -> Iterator[tuple[str, Layer]]:
        weight, bias = self._with_speaker("dp.pre", "dp.cond")
        yield "durations.condition.pre", (weight.squeeze(2), bias)
        for i in range(DEPTH):
            ours = f"durations.condition.layers.{i}"
            yield f"{ours}.depthwise", self._conv(f"dp.convs.convs_sep.{i}")
            yield f"{ours}.depthwise_norm", self._norm(f"dp.convs.norms_1.{i}")
            yield f"{ours}.pointwise", self._linear(f"dp.convs.convs_1x1.{i}")
            yield f"{ours}.pointwise_norm", self._norm(f"dp.convs.norms_2.{i}")

    def _flow(self) -> Iterator[tuple[str, Layer]]:
        config = self.flow_config()
        for index, theirs in enumerate(self._couplings):
            ours = f"flow.couplings.{index}"
            yield f"{ours}.pre", self._conv(f"{theirs}.pre")
            yield f"{ours}.post", self._conv(f"{theirs}.post")
            for i in range(config.layers):
                gates = self._with_speaker(
                    f"{theirs}.enc.in_layers.{i}", f"{theirs}.enc.cond_layer", i
                )
                outputs = self._conv(f"{theirs}.enc.res_skip_layers.{i}")
                last = i == config.layers - 1
                for names, (weight, bias) in (
                    (["filter", "gate"], gates),
                    (["skip"] if last else ["residual", "skip"], outputs),
                ):
                    halves = zip(
                        np.split(weight, len(names)), np.split(bias, len(names)), strict=True
                    )
                    for name, half in zip(names, halves, strict=True):
                        yield f"{ours}.layers.{i}.{name}", half

    def _decoder(self) -> Iterator[tuple[str, Layer]]:
        yield "decoder.pre", self._with_speaker("dec.conv_pre", "dec.cond")
        post = self._tensors[self._nodes["dec.conv_post"].input[1]]
        yield "decoder.post", (post / POST_GAIN, np.zeros(1, np.float32))
        for stage in range(len(self.decoder_config().stages)):
            ours = f"decoder.stages.{stage}"
            yield f"{ours}.up", self._conv(f"dec.ups.{stage}")
            for b, block in enumerate(self._blocks(stage)):
                for r, residual in enumerate(block):
                    for c, conv in enumerate(residual):
                        yield f"{ours}.mrf.blocks.{b}.residuals.{r}.{c}", self._conv(conv)
