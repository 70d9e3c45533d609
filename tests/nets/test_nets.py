import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from trusviewer.nets.coorddr import CoordDRUNet, CoordinateAttention
from trusviewer.nets.losses import soft_dice_loss
from trusviewer.nets.resnet import ResNet10
from trusviewer.nets.trusformer import EncoderBlock, TRUSformer
from trusviewer.nets.volume_unet import VolumeUNet


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def macs(network, *inputs):
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network.eval()(*inputs)
    return counter.get_total_flops() // 2


def test_coorddr_has_the_papers_size():
    network = CoordDRUNet()
    assert parameters(network) == 3_365_330
    assert parameters(CoordDRUNet(slices=1)) + 128 == 3_364_882  # Its unused layer is 3 to 32.
    assert macs(network, torch.zeros(1, 3, 128, 160)) == 4_329_537_536
    assert network.encode(torch.zeros(1, 3, 128, 160))[0].shape == (1, 256, 16, 20)


@pytest.mark.real_data
def test_coorddr_has_the_keys_of_the_authors_checkpoint(real_data):
    listing = real_data.parent / "coorddr-checkpoint-keys.tsv"
    if not listing.exists():
        pytest.skip("no list of keys beside the real data")
    rows = [line.split("\t") for line in listing.read_text().splitlines()[1:]]
    expected = {key: shape for key, shape, _, kind in rows if kind != "parameter_unused"}
    state = CoordDRUNet().state_dict()
    assert {k: "x".join(map(str, v.shape)) or "scalar" for k, v in state.items()} == expected


def test_coordinate_attention_gates_rows_and_columns_apart():
    attention = CoordinateAttention(4).eval()
    nn.init.zeros_(attention.conv_w.weight)
    gate = attention(x := torch.rand(1, 4, 6, 10) + 1) / x
    assert torch.allclose(gate, gate[..., :1])
    assert not torch.allclose(gate, gate[..., :1, :])


def test_trusformer_has_the_papers_size():
    network = TRUSformer()
    assert parameters(network.backbone) == 4_899_520
    assert parameters(network.aggregator) == 6_786_818
    assert parameters(network.aggregator.blocks[0]) == 527_104
    assert macs(ResNet10(), torch.zeros(1, 1, 256, 256)) == 1_058_013_184
    bag = torch.zeros(55, 512), torch.zeros(55, 2, dtype=torch.long)
    assert macs(network.aggregator, *bag) == 371_825_152


def test_a_block_is_torchs_post_norm_encoder_layer():
    torch.manual_seed(0)
    reference = nn.TransformerEncoderLayer(16, 4, 24, 0, "gelu", 1e-12).eval()
    block = EncoderBlock(16, 4, 24, 0.2).eval()
    block.qkv.weight, block.qkv.bias = (
        reference.self_attn.in_proj_weight,
        reference.self_attn.in_proj_bias,
    )
    block.output, block.expand, block.contract = (
        reference.self_attn.out_proj,
        reference.linear1,
        reference.linear2,
    )
    tokens = torch.randn(7, 16)
    assert torch.allclose(block(tokens)[0], reference(tokens), atol=1e-5)


def test_the_volume_head_puts_each_eighth_in_its_place():
    network = VolumeUNet(4).eval()
    nn.init.zeros_(network.head.weight)
    network.head.bias.data = torch.arange(8.0)
    logits = network.gland_logits(torch.zeros(1, 1, 8, 16, 24))
    assert logits.shape == (1, 1, 8, 16, 24)
    assert logits[0, 0, 2:4, 6:8, 10:12].flatten().tolist() == list(range(8))


def test_soft_dice_by_hand():
    loss = soft_dice_loss(torch.tensor([0.5, 1, 0.5]), torch.tensor([1.0, 1, 0]))
    assert loss.item() == pytest.approx(1 - (2 * 1.5 + 1) / (2 + 2 + 1))
