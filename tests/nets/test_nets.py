import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.plain import textbook
from trusviewer.nets.coorddr import CoordDRUNet, CoordinateAttention
from trusviewer.nets.core import AttentionMIL, RoiClassifier, projector
from trusviewer.nets.dafnet import DAFNet
from trusviewer.nets.resnet import ResNet10
from trusviewer.nets.trusformer import EncoderBlock, TRUSformer
from trusviewer.nets.unets import NestedUNet, UNet
from trusviewer.nets.volume_unet import POSES, VolumeUNet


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
    assert macs(textbook(network), torch.zeros(1, 3, 128, 160)) == 4_329_537_536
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
    assert macs(network.aggregator, *bag) + 2 * 256 == 371_825_152  # The head is run apart.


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
    logits = network(torch.zeros(1, 1, 8, 16, 24))
    assert logits.shape == (1, 1, 8, 16, 24)
    assert logits[0, 0, 2:4, 6:8, 10:12].flatten().tolist() == list(range(8))


def test_a_pose_is_undone():
    array = torch.arange(48.0).view(2, 2, 3, 4)
    assert len({tuple(pose.turn(array).flatten().tolist()) for pose in POSES}) == 12
    assert all(torch.equal(pose.undo(pose.turn(array)), array) for pose in POSES)


@pytest.mark.parametrize(
    ("build", "count", "giga_macs"),
    [
        (UNet, 2_143_938, 3.888),
        (lambda: UNet(attention=True), 2_167_371, 3.973),
        (NestedUNet, 9_163_362, 10.777),
        (lambda: CoordDRUNet(attention=False), 3_353_858 - 320, 4.329),  # Less the unused layer.
        (lambda: CoordDRUNet(levels=4), 13_508_930 - 320, None),
        (DAFNet, 28_918_390, 490.3),
    ],
)
def test_the_baselines_have_the_published_sizes(build, count, giga_macs):
    with torch.device("meta"):
        network = build()
        images = torch.zeros((1, 1, 80, 160, 128) if build is DAFNet else (1, 3, 128, 160))
        assert parameters(network) == count
        assert giga_macs is None or macs(network, images) / 1e9 == pytest.approx(
            giga_macs, rel=3e-4
        )


def test_the_core_baselines_have_the_published_sizes():
    backbone, head, attention = 4_899_520, 512 * 2 + 2, 512 * 128 + 128
    assert parameters(projector()) == 790_016
    assert parameters(RoiClassifier()) == backbone + head
    assert parameters(AttentionMIL()) == backbone + head + attention + 129
    assert parameters(AttentionMIL(gated=True)) == backbone + head + 2 * attention + 129


def test_an_roi_model_averages_probabilities_and_an_evidential_one_uses_alpha():
    outputs = torch.tensor([[0.0, 0], [-5, 3]])
    for evidential, second in ((False, torch.tensor(8.0).sigmoid().item()), (True, 4 / 5)):
        network = RoiClassifier(1, evidential)
        network.head = nn.Identity()
        reading = network.read(outputs, None)
        assert reading.log_probabilities.exp()[1].item() == pytest.approx((0.5 + second) / 2)
        assert network.roi_maps(reading)[1].tolist() == pytest.approx([0.5, second])
