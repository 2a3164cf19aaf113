"""The tutorial's commands do what it says."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_each_command_ends_as_the_page_says(tmp_path: Path) -> None:
    shutil.copytree(ROOT / "examples/tutorial", tmp_path, dirs_exist_ok=True)
    path = f"{Path(os.environ['REDLOOP_BIN']).parent}{os.pathsep}{os.environ['PATH']}"

    def run(line: str) -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, "PATH": path}
        return subprocess.run(
            ["bash", "-c", line], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    run("git init && git config user.name test && git config user.email test@example.com").check_returncode()
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    lines = "".join(blocks).splitlines()
    assert len(lines) == 11
    for line in lines:
        ran = run(line)
        assert ran.returncode == (1 if line.endswith("# exits 1") else 0), f"{line}\n{ran.stdout}{ran.stderr}"

    case = run("git show HEAD:regressions/double-refund.toml").stdout
    assert re.findall(r'kind = "(.*)"', case) == ["lose-reply"]
