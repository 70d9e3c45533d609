"""TRUSformer: a transformer over the ROIs of one biopsy core."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from trusviewer.nets.core import BENIGN, CANCER, CoreNetwork, Reading
from trusviewer.nets.relevancy import relevancy
from trusviewer.rf.rois import POSITION_TABLE

NO_POSITION = -1
"""An ROI with this row gets no position embedding, which is the same as one of zeros."""


class EncoderBlock(nn.Module):
    """A BERT block, with the norm after each residual.

    Attention is written out because relevancy needs its weights, which fused kernels hide.
    """

    def __init__(self, width: int, heads: int, mlp_width: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, eps=1e-12)
        self.expand = nn.Linear(width, mlp_width)
        self.contract = nn.Linear(mlp_width, width)
        self.mlp_norm = nn.LayerNorm(width, eps=1e-12)
        self.dropout = nn.Dropout(dropout)
        for linear in (self.qkv, self.output, self.expand, self.contract):
            nn.init.normal_(linear.weight, std=0.02)
            nn.init.zeros_(linear.bias)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the new [..., n, width] tokens and the [..., heads, n, n] attention weights."""
        by_head = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).movedim(-4, -2)
        query, key, value = by_head.unbind(-4)
        attention = (query @ key.mT / query.shape[-1] ** 0.5).softmax(dim=-1)
        mixed = (self.dropout(attention) @ value).transpose(-3, -2).flatten(-2)
        tokens = self.attention_norm(tokens + self.dropout(self.output(mixed)))
        update = self.contract(F.gelu(self.expand(tokens)))
        return self.mlp_norm(tokens + self.dropout(update)), attention


class Aggregator(nn.Module):
    """One core's ROI features and positions to one vector, which `head` turns into logits."""

    def __init__(
        self, features: int, width: int, blocks: int, heads: int, mlp_width: int, dropout: float
    ) -> None:
        super().__init__()
        self.projection = nn.Linear(features, width)
        self.position_table = nn.Parameter(torch.randn(*POSITION_TABLE, width))
        self.blocks = nn.ModuleList(
            EncoderBlock(width, heads, mlp_width, dropout) for _ in range(blocks)
        )
        self.head = nn.Linear(width, 2)

    def forward(self, features: Tensor, positions: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the mean token, and each block's attention from first to last."""
        embeddings = self.position_table[positions[..., 0], positions[..., 1]]
        embeddings = embeddings.masked_fill(positions[..., :1] == NO_POSITION, 0)
        tokens = self.projection(features) + embeddings
        attentions = []
        for block in self.blocks:
            tokens, attention = block(tokens)
            attentions.append(attention)
        return tokens.mean(dim=-2), attentions


class TRUSformer(CoreNetwork):
    """The defaults are the paper's sizes."""

    def __init__(
        self,
        backbone_width: int = 64,
        width: int = 256,
        blocks: int = 12,
        heads: int = 8,
        mlp_width: int = 512,
        dropout: float = 0.2,
    ) -> None:
        super().__init__(backbone_width)
        self.aggregator = Aggregator(
            self.backbone.features, width, blocks, heads, mlp_width, dropout
        )

    def read(self, features: Tensor, positions: Tensor) -> Reading:
        pooled, attentions = self.aggregator(features, positions)
        return Reading(self.aggregator.head(pooled).float().log_softmax(dim=0), pooled, attentions)

    def roi_probabilities(self, features: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Each ROI's probabilities of benign and of cancer, were it the core's only ROI."""
        pooled, _ = self.aggregator(features[:, None], positions[:, None])
        each = self.aggregator.head(pooled).float().softmax(dim=1)
        return each[:, BENIGN], each[:, CANCER]

    def roi_maps(self, reading: Reading) -> tuple[Tensor, Tensor]:
        """Return each ROI's relevancy. `read` must have run with gradients on."""
        logits, attentions = self.aggregator.head(reading.pooled), reading.maps
        benign, cancer = (
            relevancy(attentions, torch.autograd.grad(logits[label], attentions, retain_graph=True))
            for label in (BENIGN, CANCER)
        )
        return benign, cancer
