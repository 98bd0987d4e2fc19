import pytest


@pytest.fixture(params=["sm_90", "sm_80"])
def arch(request, monkeypatch):
    """Runs a test on Hopper's path and on the portable one."""
    monkeypatch.setenv("SMALTI_ARCH", request.param)
    return request.param
