import os
import re
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from scipy import ndimage

from trusviewer.domain.errors import TrusError
from trusviewer.domain.geometry import Grid
from trusviewer.domain.volume import Volume
from trusviewer.inference import published
from trusviewer.inference.cleaning import largest_part, median_filtered
from trusviewer.inference.importing import download_model, import_checkpoint
from trusviewer.inference.model import Model
from trusviewer.inference.slices import Slicing, network_input
from trusviewer.inference.weights import read_network
from trusviewer.nets.coorddr import CoordDRUNet
from trusviewer.nets.unets import UNet
from trusviewer.nets.volume_unet import POSES

UNUSED = {
    "encoder.conv1_1.0.weight": torch.zeros(32, 9, 1, 1),
    "encoder.conv1_1.0.bias": torch.zeros(32),
}
THEIR_NAMES = {
    r"down\.(\d)": lambda m: f"Conv{int(m[1]) + 1}.conv",
    r"up\.(\d)": lambda m: f"Up{int(m[1]) + 2}.up",
    r"merge\.(\d)": lambda m: f"Up_conv{int(m[1]) + 2}.conv",
    r"gates\.(\d)\.(\w+)": lambda m: (
        f"Att{int(m[1]) + 2}." + {"from_below": "W_g", "from_skip": "W_x", "gate": "psi"}[m[2]]
    ),
    r"head": lambda m: "Conv",
}


def as_theirs(network):
    if isinstance(network, CoordDRUNet):
        return network.state_dict() | UNUSED
    return {
        next(
            re.sub(f"^{ours}", theirs, key)
            for ours, theirs in THEIR_NAMES.items()
            if re.match(ours, key)
        ): value
        for key, value in network.state_dict().items()
    }


@pytest.mark.parametrize(
    ("build", "keys", "architecture"),
    [
        (CoordDRUNet, 172, "coorddr-unet"),
        (lambda: CoordDRUNet(attention=False), 106, "dr-unet"),
        (lambda: UNet(attention=True), 184, "attention-unet"),
        (lambda: CoordDRUNet(filters=4, levels=4), 226, "coorddr-unet"),
    ],
)
def test_the_authors_checkpoints_import(cli, tmp_path, build, keys, architecture):
    network, path = build().eval(), tmp_path / "theirs.pt"
    state = as_theirs(network)
    assert len(state) == keys
    torch.save(state, path)
    imported = cli("models", "import", path, "--name", "theirs", "--json").json
    assert (imported["architecture"], imported["trained_on"]) == (
        architecture,
        "unknown data (imported)",
    )
    model, slices = Model.find("theirs"), torch.rand(1, 3, 32, 48)
    assert torch.equal(read_network(model).eval()(slices), network(slices))
    assert (model.card.preparation.style, model.card.preparation.clahe) == ("authors", True)
    assert "theirs" in [each["model"] for each in cli("models", "list", "--json").json]
    assert "already a model" in cli("models", "import", path, "--name", "Theirs").refusal()
    assert "cannot name" in cli("models", "import", path, "--name", "../up").refusal()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_checkpoint_that_holds_anything_but_tensors_is_refused(cli, tmp_path):
    good, path = CoordDRUNet(filters=2).state_dict(), tmp_path / "bad.pt"
    faults = [
        (good | {"more": Trap(tmp_path / "sprung")}, "other than named tensors"),
        (good | {"epoch": 3}, "other than named tensors"),
        ({"state_dict": good}, "other than named tensors"),
        ({"weight": torch.ones(1)}, "keys are not"),
        (good | {"classifier.bias": torch.ones(5)}, "do not fit"),
        (good | {"classifier.bias": torch.full([2], torch.nan)}, "not numbers"),
    ]
    for contents, reason in faults:
        torch.save(contents, path)
        assert reason in cli("models", "import", path).refusal()
    path.write_bytes(path.read_bytes()[:900])
    assert "damaged" in cli("models", "import", path).refusal()
    assert not (tmp_path / "sprung").exists()
    assert not [each for each in cli("models", "list", "--json").json if "imported" in each["name"]]


@pytest.fixture
def tiny_checkpoint(tmp_path):
    torch.save(CoordDRUNet(filters=2).state_dict(), path := tmp_path / "tiny.pt")
    return path


def test_imported_weights_get_the_authors_preparation(tiny_checkpoint):
    card = import_checkpoint(tiny_checkpoint).card
    voxels = np.random.default_rng(0).integers(0, 200, (300, 5, 200), np.uint8)
    pose = next(each for each in POSES if each == ((1, 0, 2), True))
    slicing = Slicing.of(Volume(voxels, Grid((200, 5, 300), (0.3, 4, 0.2))), card, pose, None)
    stack = slicing.image(Volume(voxels, Grid((200, 5, 300), (0.3, 4, 0.2)))).numpy()
    assert stack.shape == (5, 128, 160)
    assert stack[3, 100, 77] == voxels[299 - 100 * 300 // 128, 3, 77 * 200 // 160]
    plain = card.model_copy(
        update={"preparation": card.preparation.model_copy(update={"clahe": False})}
    )
    assert np.array_equal(network_input(stack, 0, plain), stack[[0, 0, 1]])
    assert network_input(stack, 2, card).mean() > stack[1:4].mean() + 3


def test_the_box_filter_is_the_median():
    inside = (
        ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(30, 40, 50)), 2.5) > 0.005
    )
    expected = largest_part(ndimage.median_filter(largest_part(inside).astype(np.uint8), 7) > 0)
    assert np.array_equal(
        median_filtered(torch.from_numpy(inside - 0.5), 0.25).numpy() > 0, expected
    )


@pytest.fixture
def server(tiny_checkpoint, monkeypatch):
    """Serves the checkpoint on loopback, in place of the published one."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers["Range"][6:-1]) * served.ranges
            served.starts.append(start)
            self.send_response(206 if served.ranges else 200)
            self.send_header("Content-Length", len(served.contents) - start)
            self.end_headers()
            self.wfile.write(served.contents[start : served.cut])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.contents, served.cut, served.ranges, served.starts = (
            tiny_checkpoint.read_bytes(),
            None,
            True,
            [],
        )
        local = {
            "url": f"http://127.0.0.1:{served.server_port}/",
            "blob_hash": published.blob_hash(tiny_checkpoint),
        }
        monkeypatch.setitem(
            published.PUBLISHED,
            "coorddr-authors",
            replace(published.PUBLISHED["coorddr-authors"], **local),
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_shows_its_terms_and_survives_an_interruption(cli, server, ranges):
    assert "research use" in cli("models", "download", "coorddr-authors").refusal()
    assert server.starts == []
    server.cut, server.ranges = 5000, ranges
    assert "try again" in cli("models", "download", "coorddr-authors", "--accept-terms").err
    server.cut = None
    model = cli("models", "download", "coorddr-authors", "--accept-terms", "--json").json
    assert server.starts == [0, 5000 * ranges]
    assert (model["model"], model["trained_on"]) == (
        "coorddr-authors",
        "its authors' end-fire scans",
    )


def test_a_download_of_another_file_is_deleted(server):
    genuine, server.contents = server.contents, server.contents[:-1] + b"!"
    with pytest.raises(TrusError, match="not the published file"):
        download_model("coorddr-authors")
    server.contents = genuine
    assert download_model("coorddr-authors").card.name == "coorddr-authors"


def test_the_blob_hash_is_gits(tmp_path):
    (tmp_path / "empty").touch()
    assert published.blob_hash(tmp_path / "empty") == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
