import pytest

from lanchat.testing import Loopback


@pytest.fixture
async def lan(tmp_path):
    async with Loopback(tmp_path) as loopback:
        yield loopback


@pytest.fixture
async def ana(lan):
    return await lan.start("ana")


@pytest.fixture
async def bob(lan, ana):
    return await lan.start("bob", ana)


@pytest.fixture
async def gus(lan, ana):
    """A ggcode peer that ana knows."""
    return await lan.stranger("gus_qa", ana)
