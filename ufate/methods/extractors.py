"""Feature extractors: from raw inputs to features of unit norm."""

import math

from torch import Tensor, nn
from torch.nn import functional

# Up to this many tokens, a one-hot product is quicker than a look-up, whose gradient needs a sort.
FEW_TOKENS = 512
CORRECTION = 0.1  # scales the first weights and the output of the layers beside a linear map


class Extractor(nn.Module):
    width: int  # of the output


class Frozen(Extractor):
    """Passes on the features that another model stored."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, features: Tensor) -> Tensor:
        return features


class TableExtractor(Extractor):
    """An embedding for each categorical column and a weight for each number, then two layers."""

    def __init__(self, n_tokens: int, n_numbers: int, *, hidden: int, width: int) -> None:
        super().__init__()
        self.width = width
        # Adding up a row's embeddings equals joining them and applying a linear layer.
        self.embeddings = nn.Parameter(nn.init.normal_(Tensor(n_tokens, hidden), std=0.1))
        scale = 1 / math.sqrt(max(n_numbers, 4))
        self.weights = nn.Parameter(nn.init.normal_(Tensor(n_numbers, hidden), std=scale))
        self.bias = nn.Parameter(nn.init.normal_(Tensor(hidden), std=0.1))
        self.layers = nn.Sequential(
            nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )

    def forward(self, tokens: Tensor, numbers: Tensor) -> Tensor:
        return functional.normalize(self.unnormalised(tokens, numbers))

    def unnormalised(self, tokens: Tensor, numbers: Tensor) -> Tensor:
        hidden = self.bias.addmm(numbers, self.weights)
        if len(self.embeddings) <= FEW_TOKENS:
            one_hot = numbers.new_zeros(len(tokens), len(self.embeddings)).scatter_(1, tokens, 1)
            hidden = hidden.addmm(one_hot, self.embeddings)
        else:
            hidden = hidden + functional.embedding_bag(tokens, self.embeddings, mode="sum")
        return self.layers(hidden)


class EmbeddingExtractor(TableExtractor):
    """A linear map of a frozen backbone's features, plus a small correction by the same layers.

    Such features are made to be read linearly. The layers alone overfit a few thousand rows, and
    are slow to fit many.
    """

    def __init__(self, n_tokens: int, n_numbers: int, *, hidden: int, width: int) -> None:
        super().__init__(n_tokens, n_numbers, hidden=hidden, width=width)
        self.weights.data *= CORRECTION
        self.linear = nn.Linear(n_numbers, width)

    def unnormalised(self, tokens: Tensor, numbers: Tensor) -> Tensor:
        return self.linear(numbers) + CORRECTION * super().unnormalised(tokens, numbers)
