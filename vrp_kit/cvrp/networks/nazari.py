"""The model of Nazari et al. 2018, section 3: embeddings, an LSTM decoder, and no encoder."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vrp_kit.cvrp.networks.base import Decision, Nodes, Policy, View, at, masked_log_softmax


@dataclass(frozen=True)
class NazariShape:
    """The defaults follow the paper to the letter."""

    width: int = 128  # D, of the embeddings and of the LSTM
    attention_width: int = 128  # rows of W_a and W_c, which the paper leaves open
    dropout: float = 0.1
    pointer_sees_decoder: bool = False  # add h_t to equation 6, as the authors' code does
    input_scale: float = 1.0  # a constant factor on coordinates, demands and loads
    logit_scale: float = 1.0  # a constant factor on v_c


class Embedded(NamedTuple):
    static: Tensor  # (batch, nodes, width)
    for_glimpse: Tensor  # (batch, nodes, attention_width): W_a's static part, already applied
    for_pointer: Tensor  # the same for W_c


class AdditiveAttention(nn.Module):
    """u_i = v^T tanh(W [static_i ; dynamic_i ; query]), the form of equations 4 and 6.

    W times a concatenation is a sum of three products, and that saves most of the work: the
    static one is computed once an instance, and the dynamic one straight from two numbers.
    """

    def __init__(self, width: int, query_width: int, attention_width: int) -> None:
        super().__init__()
        self.w_static = nn.Linear(width, attention_width, bias=False)
        self.w_dynamic = nn.Linear(width, attention_width, bias=False)
        self.w_query = nn.Linear(query_width, attention_width)
        self.v = nn.Linear(attention_width, 1, bias=False)

    def forward(self, static: Tensor, dynamic: Tensor, embed: nn.Linear, query: Tensor) -> Tensor:
        """dynamic: (batch, rollouts, steps, nodes, 2). Result: (batch, rollouts, steps, nodes)."""
        total = dynamic @ (self.w_dynamic.weight @ embed.weight).T  # (..., nodes, attention_width)
        total += static[:, None, None]
        total += (self.w_query(query) + self.w_dynamic(embed.bias))[..., None, :]
        return self.v(total.tanh_()).squeeze(-1)


class NazariPolicy(Policy):
    kind = "nazari"
    Shape = NazariShape

    def __init__(self, shape: NazariShape | None = None) -> None:
        super().__init__(shape or NazariShape())
        width, attention_width = self.shape.width, self.shape.attention_width
        self.embed_static = nn.Linear(2, width)  # a 1-D convolution of kernel size 1 is this map
        self.embed_dynamic = nn.Linear(2, width)
        self.dropout = nn.Dropout(self.shape.dropout)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.glimpse = AdditiveAttention(width, width, attention_width)
        query_width = (3 if self.shape.pointer_sees_decoder else 2) * width
        self.pointer = AdditiveAttention(width, query_width, attention_width)
        self.critic = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
        for parameter in self.parameters():
            if parameter.ndim == 2:
                nn.init.xavier_uniform_(parameter)

    def encode(self, nodes: Nodes) -> Embedded:
        static = self.embed_static(self.shape.input_scale * nodes.offset)
        return Embedded(static, self.glimpse.w_static(static), self.pointer.w_static(static))

    def dynamic_input(self, view: View) -> Tensor:
        """Each node's demand, and the load left after serving it. Shape: (..., nodes, 2)."""
        load_after = view.load[..., None] - view.demand
        return self.shape.input_scale * torch.stack([view.demand, load_after], dim=-1)

    def mean_embedding(self, weights: Tensor, static: Tensor, dynamic: Tensor) -> Tensor:
        """The sum of weight_i * x_i. Embeddings are affine, so the inputs can be averaged first."""
        mean_static = (weights.flatten(1, 2) @ static).unflatten(1, weights.shape[1:3])
        mean_dynamic = self.embed_dynamic((weights[..., None] * dynamic).sum(dim=-2))
        return torch.cat([mean_static, mean_dynamic], dim=-1)  # (batch, rollouts, steps, 2 width)

    def decide(self, encoded: Embedded, view: View, memory: Tensor | None = None) -> Decision:
        last_node = at(encoded.static, view.position).flatten(0, 1)  # (rows, steps, width)
        before = None if memory is None else tuple(memory.transpose(0, 1).contiguous().split(1))
        h, after = self.lstm(self.dropout(last_node), before)
        h = h.unflatten(0, view.position.shape[:2])  # (batch, rollouts, steps, width)

        dynamic = self.dynamic_input(view)
        u = self.glimpse(encoded.for_glimpse, dynamic, self.embed_dynamic, h)
        alignment = masked_log_softmax(u, view.legal).softmax(dim=-1)  # equation 4
        context = self.mean_embedding(alignment, encoded.static, dynamic)  # equation 5
        if self.shape.pointer_sees_decoder:
            context = torch.cat([context, h], dim=-1)
        u = self.pointer(encoded.for_pointer, dynamic, self.embed_dynamic, context)
        log_probs = masked_log_softmax(self.shape.logit_scale * u, view.legal)  # equation 6
        return Decision(log_probs, log_probs, torch.cat(after).transpose(0, 1))

    def value(self, nodes: Nodes, view: View, thought: Tensor) -> Tensor:
        """Section 3.4: the embedded inputs, weighted by the actor's probabilities; two layers."""
        with torch.no_grad():
            static, dynamic = self.encode(nodes).static, self.dynamic_input(view)
            summary = self.mean_embedding(thought.softmax(dim=-1), static, dynamic)
        return self.critic(summary).squeeze(-1).float()
