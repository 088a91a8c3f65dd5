"""The kit's policy: a transformer encodes the map once, and a light decoder points at nodes."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from vrp_kit.cvrp.networks.base import (
    ILLEGAL,
    Decision,
    Nodes,
    Policy,
    View,
    at,
    masked_log_softmax,
)


@dataclass(frozen=True)
class AttentionShape:
    width: int = 64
    layers: int = 3
    heads: int = 4


class Encoded(NamedTuple):
    """Everything about an instance that the decoder reuses at each step."""

    query: Tensor  # (batch, nodes, width), for a vehicle that stands on the node
    summary: Tensor  # (batch, nodes, width), averaged over the customers who are left
    glimpse_key: Tensor  # (batch, nodes, width)
    glimpse_value: Tensor  # (batch, nodes, width)
    pointer_key: Tensor  # (batch, nodes, width)
    log_distance: Tensor  # (batch, nodes, nodes)


def split_heads(x: Tensor, heads: int) -> Tensor:
    """(batch, items, width) -> (batch, heads, items, width / heads)"""
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def times(rows: Tensor, matrix: Tensor) -> Tensor:
    """rows @ matrix. For one row, as in greedy decoding, the transposed product is faster."""
    return (matrix.mT @ rows.mT).mT if rows.shape[1] == 1 else rows @ matrix


def feed_forward(width: int) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(True), nn.Linear(2 * width, width)
    )


class EncoderLayer(nn.Module):
    """Self-attention in which each head learns how much to prefer near nodes."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width, bias=False)
        self.nearness = nn.Parameter(torch.linspace(0, 3, heads)[:, None, None])
        self.mix = nn.Linear(width, width)
        self.feed_forward = feed_forward(width)

    def attention_inputs(self, x: Tensor, log_distance: Tensor, padding: Tensor) -> list[Tensor]:
        parts = self.query_key_value(self.norm(x)).chunk(3, dim=-1)
        query, key, value = (split_heads(part, self.heads) for part in parts)
        # padding - nearness * log distance, with shape (batch, heads, nodes, nodes)
        bias = torch.addcmul(padding, -self.nearness, log_distance[:, None])
        return [query, key, value, bias.to(query.dtype)]

    def forward(self, x: Tensor, log_distance: Tensor, padding: Tensor) -> Tensor:
        query, key, value, bias = self.attention_inputs(x, log_distance, padding)
        heard = scaled_dot_product_attention(query, key, value, bias)  # the bias adds to the scores
        x = x + self.mix(join_heads(heard))
        return x + self.feed_forward(x)


class AttentionPolicy(Policy):
    kind = "attention"
    Shape = AttentionShape

    def __init__(self, shape: AttentionShape | None = None) -> None:
        super().__init__(shape or AttentionShape())
        width, layers, heads = self.shape.width, self.shape.layers, self.shape.heads
        self.embed = nn.Linear(7, width)
        self.layers = nn.ModuleList(EncoderLayer(width, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.prepare = nn.Linear(width, 5 * width, bias=False)
        self.embed_vehicle = nn.Linear(3, width)
        self.feed_forward = feed_forward(width)
        self.glimpse_nearness = nn.Parameter(torch.tensor(1.0))
        self.pointer_nearness = nn.Parameter(torch.tensor(0.5))
        self.value_head = nn.Sequential(nn.Linear(width + 2, 32), nn.ReLU(), nn.Linear(32, 1))

    def encode(self, nodes: Nodes) -> Encoded:
        offset, demand = nodes.offset, nodes.initial_demand[..., None]
        exact = "donot_use_mm_for_euclid_dist"
        log_distance = torch.cdist(offset, offset, compute_mode=exact).add_(0.01).log_()
        reach = offset.norm(dim=-1, keepdim=True)  # (batch, nodes, 1)
        is_depot = torch.zeros_like(reach)
        is_depot[:, 0] = 1
        direction = offset / (reach + 1e-3)
        x = self.embed(torch.cat([2 * offset, 2 * reach, direction, 4 * demand, is_depot], -1))
        padding = torch.where(nodes.real, 0.0, ILLEGAL)[:, None, None]  # nobody listens to it
        for layer in self.layers:
            x = layer(x, log_distance, padding)  # (batch, nodes, width)
        prepared = self.prepare(self.norm(x)).chunk(5, dim=-1)
        query, summary, key, value, pointer = (part.contiguous() for part in prepared)
        summary, value = (x.mT.contiguous().mT for x in (summary, value))  # by column, for `times`
        scale = self.shape.width**-0.5
        return Encoded(query, summary, scale * key, value, 0.3 * scale * pointer, log_distance)

    def decide(self, encoded: Encoded, view: View, memory: Tensor | None = None) -> Decision:
        grid = view.position.shape[1:]  # (rollouts, steps), flattened below into "moments"
        position, load, demand, legal = (part.flatten(1, 2) for part in view)
        log_distance = at(encoded.log_distance, position)  # (batch, moments, nodes)

        # The query: where the vehicle is, what it carries, and what is left to do.
        left = demand.sum(dim=-1).clamp(max=12)  # in vehicle loads
        vehicle = torch.stack([2 * load, left.clamp(max=2), left.log1p()], dim=-1)
        unserved = demand.sign()
        to_do = times(unserved, encoded.summary) / (unserved.sum(dim=-1, keepdim=True) + 1)
        x = at(encoded.query, position) + self.embed_vehicle(vehicle) + to_do

        # Look once over the nodes that can be reached, then think about what was seen.
        look = times(x, encoded.glimpse_key.mT) - self.glimpse_nearness * log_distance
        x = x + times(torch.where(legal, look, ILLEGAL).softmax(dim=-1), encoded.glimpse_value)
        x = x + self.feed_forward(x)  # (batch, moments, width)

        # Point at a node. The distance term makes even an untrained policy prefer near ones.
        match = times(x, encoded.pointer_key.mT) - self.pointer_nearness * (log_distance + 1)
        log_probs = masked_log_softmax(10 * match.tanh(), legal)  # (batch, moments, nodes)
        return Decision(log_probs.unflatten(1, grid), x.unflatten(1, grid))

    def value(self, nodes: Nodes, view: View, thought: Tensor) -> Tensor:
        """The reward still to come: a rough guess from the work left, which the head corrects."""
        demand = view.demand.flatten(1, 2)  # (batch, moments, nodes)
        hauling = 2 * demand @ nodes.offset.norm(dim=-1, keepdim=True)  # full loads, out and back
        touring = demand.sign().sum(dim=-1, keepdim=True).sqrt() / 2  # a tour grows as a root
        clues = torch.cat([thought.flatten(1, 2).detach(), hauling / 4, touring], dim=-1)
        correction = self.value_head(clues)
        return (correction - hauling - touring).float().view_as(view.load)
