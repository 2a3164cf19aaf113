"""The published JSON Schema, read by a validator that we did not write."""

import json
import re
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

ROOT = Path(__file__).parents[2]
SCHEMA = Draft7Validator(json.loads((ROOT / "docs/scenario.schema.json").read_text()))


def test_it_accepts_every_built_in_scenario_and_the_manuals_examples() -> None:
    texts = [path.read_text() for path in ROOT.glob("*/scenarios/**/*.toml")]
    texts += re.findall(r"```toml\n(.*?)```", (ROOT / "docs/scenarios.md").read_text(), re.DOTALL)
    assert len(texts) > 100
    for text in texts:
        SCHEMA.validate(tomllib.loads(text))


def test_it_refuses_typos() -> None:
    for text in ["expect.efects = 1", "faults = [{ kind = 'stal', at = 'call' }]", "random_faults.only = ['streem']"]:
        assert not SCHEMA.is_valid(tomllib.loads(text)), text
