import pytest
from hypothesis import HealthCheck, settings
from rig import Rig

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(params=["gemini", "openai"])
def provider(request):
    return request.param


@pytest.fixture
def call(provider):
    return Rig(provider)


@pytest.fixture
def xai():
    return Rig("xai")


@pytest.fixture
def gemini():
    return Rig("gemini")


@pytest.fixture
def openai():
    return Rig("openai")
