"""The actors, which see their own graphs, and the critic, which sees the whole shop."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vrp_kit.factory.learning.graphs import EDGE_KINDS, FEATURES, OPTIONS, TOTALS, WAIT, Batch
from vrp_kit.rl.distributions import masked_log_softmax
from vrp_kit.rl.runtime.weights import Network

ALL_FEATURES = sum(FEATURES)


@dataclass(frozen=True)
class FactoryShape:
    width: int = 32  # a multiple of 4: each kind of edge carries a quarter
    rounds: int = 2  # of message passing
    bidding: bool = False  # whether it plays with a `BiddingCrew`


class Encoder(nn.Module):
    """Message passing: a node is updated from its neighbours' mean message, by kind of edge."""

    def __init__(self, shape: FactoryShape) -> None:
        super().__init__()
        width = shape.width
        self.embed = nn.Linear(ALL_FEATURES, width)
        nn.init.normal_(self.embed.weight, std=0.25)  # a node fills few of the columns
        # The message and update layers, under the names that weight files have for them.
        self.speak = nn.ModuleList(nn.Linear(width, width) for _ in range(shape.rounds))
        self.listen = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(shape.rounds))

    def forward(self, batch: Batch) -> Tensor:
        nodes = self.embed(batch.features).relu()  # (nodes, width)
        for message, update in zip(self.speak, self.listen, strict=True):
            outgoing = message(nodes).float().view(len(nodes) * EDGE_KINDS, -1)
            messages = outgoing.index_select(0, batch.sender) * batch.share
            incoming = sum_by_group(messages, batch.receiver, len(outgoing)).view(len(nodes), -1)
            nodes = nodes + update(torch.cat([nodes, incoming], dim=1)).relu()
        return nodes


def sum_by_group(rows: Tensor, group: Tensor, groups: int) -> Tensor:
    return rows.new_zeros(groups, rows.shape[1]).index_add_(0, group, rows)


class Actor(nn.Module):
    """One logit for each option node. Machines and vehicles have their own embedding and head."""

    def __init__(self, shape: FactoryShape) -> None:
        super().__init__()
        self.encoder = Encoder(shape)
        self.heads = nn.Linear(shape.width + ALL_FEATURES, OPTIONS)
        nn.init.zeros_(self.heads.bias)
        nn.init.constant_(self.heads.bias[WAIT], -1)  # an untrained agent should seldom wait
        nn.init.normal_(self.heads.weight, std=0.01)

    def forward(self, batch: Batch) -> Tensor:
        """Log-probabilities, shape (graphs, most options). The padding has probability 0."""
        option = (batch.kind < OPTIONS).nonzero()[:, 0]
        inputs = torch.cat([self.encoder(batch)[option], batch.features[option]], dim=1)
        logits = self.heads(inputs).float().gather(1, batch.kind[option, None])
        count = batch.counts[:, :OPTIONS].sum(dim=1, keepdim=True)
        legal = torch.arange(int(count.max()), device=count.device) < count
        padded = logits.new_zeros(legal.shape).masked_scatter(legal, logits)
        return masked_log_softmax(padded, legal)


class Critic(nn.Module):
    """The mean node of each kind, and how many there are, give the reward still to come."""

    def __init__(self, shape: FactoryShape) -> None:
        super().__init__()
        self.encoder = Encoder(shape)
        pooled = (len(FEATURES) - OPTIONS) * (shape.width + 1) + ALL_FEATURES
        self.hidden = nn.Sequential(nn.Linear(pooled, 2 * shape.width), nn.SiLU())
        self.head = nn.Linear(2 * shape.width + ALL_FEATURES, 1)
        # It starts from the rough guess of the steps still needed. Knowing nothing, it would make
        # waiting look cheap, because after a wait the next turn comes soon.
        nn.init.zeros_(self.head.bias)
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.constant_(self.head.weight[:, -FEATURES[TOTALS]], -1)

    def forward(self, batch: Batch) -> Tensor:
        counts = batch.counts[..., None]  # (graphs, kinds of node, 1)
        group = batch.graph * len(FEATURES) + batch.kind
        sums = sum_by_group(self.encoder(batch), group, counts.numel())
        means = sums.view(*batch.counts.shape, -1) / counts.clamp(min=1)
        pooled = torch.cat([means, counts / 10], dim=2)[:, OPTIONS:]
        totals = batch.features[batch.counts.sum(dim=1).cumsum(0) - 1]  # each graph's last node
        hidden = self.hidden(torch.cat([pooled.flatten(1), totals], dim=1))
        return self.head(torch.cat([hidden, totals], dim=1))[:, 0].float() / 10  # returns are small


class FactoryNetwork(Network):
    kind = "factory"
    Shape = FactoryShape

    def __init__(self, shape: FactoryShape) -> None:
        super().__init__(shape)
        self.actor = Actor(shape)
        self.critic = Critic(shape)

    def __repr__(self) -> str:
        return f"FactoryNetwork({self.shape})"
