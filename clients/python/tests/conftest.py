import pytest


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    """Writes a scenario file in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(*lines):
        path = tmp_path / "scenario.toml"
        path.write_text("\n".join(lines))
        return path

    return write
