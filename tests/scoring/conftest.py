import json
import sys

import pytest

from synovia import cli


@pytest.fixture
def score(monkeypatch, capfd):
    """Run ``synovia score … --json``. Return its status, its result as strict JSON, and its messages."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["synovia", "score", *map(str, arguments), "--json"])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed, messages = capfd.readouterr()
        return stop.value.code, json.loads(printed or "null", parse_constant=pytest.fail), messages

    return run
