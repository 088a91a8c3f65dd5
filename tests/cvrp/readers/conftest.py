import pytest

import vrp_kit as vk


@pytest.fixture
def read(tmp_path):
    """Save text or bytes under an awkward name, and read it back."""

    def run(content, saved_as="utf-8", **options):
        path = tmp_path / "我的 客户.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(saved_as))
        return vk.read_instance(path, **options)

    return run
