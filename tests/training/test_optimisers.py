from copy import deepcopy

import pytest
import torch

from trusviewer.inference.weights import to_channels_last
from trusviewer.nets.coorddr import CoordDRUNet
from trusviewer.training.optimisers import OPTIMISERS


@pytest.mark.parametrize(
    ("name", "plain"), [("adam", torch.optim.Adam), ("adamw", torch.optim.AdamW)]
)
def test_fused_updates_of_channels_last_weights_are_the_plain_ones(name, plain):
    torch.manual_seed(0)
    theirs, images = CoordDRUNet(filters=2, levels=1).double(), torch.rand(2, 3, 8, 6).double()
    ours = to_channels_last(deepcopy(theirs), torch.device("cpu"))
    for network, kind in ((ours, OPTIMISERS[name]), (theirs, plain)):
        optimiser = kind(network.parameters(), weight_decay=0.1)
        for _ in range(3):
            network(images).square().mean().backward()
            optimiser.step()
            optimiser.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-6, rtol=0)
