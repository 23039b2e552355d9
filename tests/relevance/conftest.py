import pytest

from upwell import relevance


@pytest.fixture(scope="session")
def judged():
    return relevance.simulate(120, seed=1)


@pytest.fixture(scope="session")
def unseen():
    return relevance.simulate(400, seed=2)


@pytest.fixture(scope="session")
def model(judged):
    return relevance.train(judged)


@pytest.fixture(scope="session")
def portable(judged):
    return relevance.train(judged, portable=True)


@pytest.fixture
def written(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, "utf-8", newline="")
        return tmp_path / name

    return write
