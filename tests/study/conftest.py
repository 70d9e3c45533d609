import pytest

from tests.study.clinic import Clinic


@pytest.fixture
def clinic(cli, tmp_path):
    return Clinic(cli, tmp_path)
