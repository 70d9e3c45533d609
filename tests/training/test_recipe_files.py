import pytest

from trusviewer.domain.errors import TrusError
from trusviewer.jobs import recipes

BASE = 'description = ""\nprogram = "p"\nreads = "cores"\n[settings]\nepochs = 9\nnoise = 0.5'


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.setattr(recipes, "bundled", lambda _: tmp_path)
    (tmp_path / "_base.toml").write_text(BASE)

    def read(text):
        (tmp_path / "mine.toml").write_text(text)
        return recipes.recipes.__wrapped__()["mine"]

    return read


def test_a_value_takes_its_defaults_type(recipe):
    mine = recipe('base = ["_base"]\nsettings.noise = 1\ncompact.epochs = "2"')
    assert repr(mine.preset(recipes.Preset.COMPACT)) == "{'epochs': 2, 'noise': 1.0}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("base = [", "not valid TOML"),
        ('base = ["mine"]', "builds on itself"),
        ('base = ["_base"]\nsettings.epocs = 1', "no setting 'epocs'"),
        ('base = ["_base"]\nsettings.epochs = 0', "1 or more"),
        ('reads = "cores"', "program: Field required"),
    ],
)
def test_a_bad_recipe_is_named_with_its_fault(recipe, text, cause):
    with pytest.raises(TrusError, match=f"mine.toml: .*{cause}"):
        recipe(text)
