import numpy as np
import pytest
from scipy.io import savemat

from trusviewer.domain.errors import TrusError
from trusviewer.formats.rf.mat5 import load_v5


@pytest.mark.parametrize("deflated", [False, True])
def test_arrays_and_a_structs_numbers_are_read_as_scipy_wrote_them(tmp_path, deflated):
    values = np.arange(24).reshape(2, 3, 4)
    arrays = {kind: values.astype(kind) for kind in ("u1", "i2", "f4", "f8")} | {"z": values * 1j}
    facts = {"Site": "LBL", "PSA": 4.5, "Inner": {"a": 1}}
    savemat(tmp_path / "a.mat", arrays | {"Facts": facts, "other": 1}, do_compression=deflated)
    found = load_v5(tmp_path / "a.mat", {*arrays, "facts"})
    assert found.pop("facts.PSA").tolist() == [[4.5]]
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, strict=True)


def test_a_shape_that_belies_the_values_is_refused(tmp_path):
    savemat(path := tmp_path / "a.mat", {"rf": np.ones((77, 2), np.uint8)})
    path.write_bytes(path.read_bytes().replace(bytes([77, 0, 0, 0]), bytes([0, 0, 0, 77])))
    with pytest.raises(TrusError, match="damaged"):
        load_v5(path, {"rf"})
