import json

import pytest

from synovia import environment


@pytest.mark.parametrize(
    ("origin", "commit"), [({"vcs_info": {"vcs": "git", "commit_id": "c0ffee"}}, "c0ffee"), ({}, None)]
)
def test_an_installed_copy_knows_its_commit_if_it_came_from_git(monkeypatch, tmp_path, origin, commit):
    (tmp_path / "synovia-1.dist-info").mkdir()
    (tmp_path / "synovia-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(environment, "PROJECT", tmp_path)
    assert environment.commit.__wrapped__() == commit
