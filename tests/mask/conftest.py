import shutil

import pytest

from crowdops.demo.mask_crowd import MaskCrowd
from crowdops.demo.street import make_street
from crowdops.formats.jsonl import write_jsonl


@pytest.fixture(scope="session")
def generated_street(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes") / "street"
    return folder, make_street(folder, frames=3, cars=4)


@pytest.fixture
def street(generated_street, tmp_path):
    """A scene of three frames that the test may damage."""
    return shutil.copytree(generated_street[0], tmp_path / "scenes" / "street")


@pytest.fixture
def street_truth(generated_street):
    return generated_street[1]


@pytest.fixture
def crowd(tmp_path):
    return MaskCrowd(tmp_path / "photos", photos=2)


@pytest.fixture
def saved(tmp_path):
    def save(rows, name="answers.jsonl"):
        write_jsonl(tmp_path / name, rows)
        return tmp_path / name

    return save
