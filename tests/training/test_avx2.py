import os
import subprocess
import sys

NARROW_GRADIENTS = """
import copy, torch
from trusviewer.inference.device import fast_at_bfloat16
from trusviewer.inference.weights import to_channels_last
from trusviewer.nets.resnet import BasicBlock

cpu = torch.device("cpu")
assert not fast_at_bfloat16(cpu)
torch.manual_seed(0)
for threads in (1, 2):
    torch.set_num_threads(threads)
    for width in range(1, 9):
        block, x = to_channels_last(BasicBlock(width, 2 * width, 2), cpu), torch.randn(16, width, 16, 16)
        exact, push = copy.deepcopy(block).double(), torch.randn(16, 2 * width, 8, 8)
        block(x.contiguous(memory_format=torch.channels_last)).backward(push)
        exact(x.double()).backward(push.double())
        ours, right = (each.shortcut[0].weight.grad for each in (block, exact))
        torch.testing.assert_close(ours.double(), right, rtol=1e-2, atol=1e-2)
"""


def test_with_avx2_a_narrow_network_has_right_gradients_and_no_bfloat16():
    """In a process of its own, since oneDNN reads the variable once, and the fault is a crash."""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    command = [sys.executable, "-c", NARROW_GRADIENTS]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
