"""`wardian init`."""

import json
import re

import pytest
from support import EVERYTHING, MOCK, Place

KEY = "ghp_16C7e42F292c6912E7710c838347Ae178B4a"
#: Prints nothing and ends, so nothing is ever sent to the addresses in its arguments.
NO_SERVER = "true"


def test_the_starter_grants_nothing_until_a_tool_is_uncommented(place: Place) -> None:
    mock = {"command": MOCK[0], "args": [*MOCK[1:], "odd"], "env": {"SECRET": KEY, "DEBUG": "true"}}
    (place.path / "c.json").write_text(json.dumps({"mcpServers": {"my.mock": mock, "fs": mock}}))
    ran = place.wardian("init", "--from", "c.json")
    assert ran.returncode == 0 and "set the variable SECRET" in ran.stderr
    assert KEY not in ran.stdout + ran.stderr
    assert 'env.DEBUG = { env = "DEBUG", secret = false }\nenv.SECRET = { env = "SECRET" }\n' in ran.stdout
    assert '# [[allow]]  # Does echo\n# tool = "my_mock/echo"\n' in ran.stdout
    assert ran.stdout.count('# tool = "fs_server/') == 15

    place.env["DEBUG"] = "true"
    run = ["run", "--manifest", place.write(ran.stdout), "-c", "tool my_mock.environment | jq '.SECRET | length'"]
    assert "needs the variable SECRET" in place.wardian(*run).stderr
    place.env["SECRET"] = KEY
    assert "denied" in place.wardian(*run).stderr
    place.write(re.sub(r"(?m)^# (\[\[allow|tool =)", r"\1", ran.stdout))
    assert place.wardian(*run).stdout == f"{len(KEY)}\n"


def test_secrets_become_references_wherever_they_are(place: Place) -> None:
    arguments = ["-y", "@scope/server-name@2025.8.21", "--api-key", "shortpw1", "--token=shortpw2", "--port", "80"]
    arguments += ["--header", "Authorization: Bearer shortpw3", "postgres://u:shortpw4@localhost/db", KEY]
    arguments += ["-e", "DB_PASSWORD=shortpw5", "--config", '{"apiKey":"shortpw6"}']
    env = {"TOKEN": "shortpw7", "ODD": "xK9#shortpw8", "REGION": "eu-west-1", "DIR": "/srv/data", "B": "${env:OWN}"}
    with place.listen() as endpoint:
        headers = {"Authorization": f"Bearer {endpoint.token}", "X-Team": "blue"}
        servers = {
            "a": {"command": NO_SERVER, "args": arguments, "env": env},
            "b": {"command": f"{NO_SERVER} --password shortpwA", "env": {"TOKEN": "shortpw9"}},
            "web": {"type": "http", "url": endpoint.url, "headers": headers},
            "keyed": {"url": f"{endpoint.url}?api_key=shortpw0"},
            "old": {"type": "sse", "url": endpoint.url},
            "off": {"command": NO_SERVER, "disabled": True},
        }
        (place.path / "c.json").write_text(json.dumps({"mcpServers": servers}))
        ran = place.wardian("init", "--from", "c.json")
    for secret in ("shortpw", KEY, endpoint.token):
        assert secret not in ran.stdout + ran.stderr
    for kept in [
        '"-y", "@scope/server-name@2025.8.21", "--api-key", { env = "A_API_KEY" }',
        '{ env = "A_TOKEN", prefix = "--token=" }, "--port", "80"',
        '{ env = "A_AUTHORIZATION", prefix = "Authorization: Bearer " }',
        'env.B = { env = "OWN" }\nenv.DIR = { env = "DIR", secret = false }',
        'env.ODD = { env = "ODD" }',
        'command = ["true", "--password", { env = "B_PASSWORD" }]',
        'env.TOKEN = { env = "TOKEN_2" }',
        'headers.Authorization = { env = "WEB_TOKEN", prefix = "Bearer " }',
        'headers.X-Team = { env = "WEB_X_TEAM", secret = false }',
        '# tool = "web/run"',
        '# tool = "b/*"',
        'url = { env = "KEYED_URL" }',
    ]:
        assert kept in ran.stdout
    for note in ("`old` is left out", "`off` is left out", "the tools of `b` are not listed"):
        assert note in ran.stderr
    place.env |= dict.fromkeys(re.findall(r"Needs the variable (\w+)", ran.stdout), endpoint.url)
    assert place.wardian("explain", place.write(ran.stdout)).returncode == 0


def test_no_value_is_copied_and_no_setting_is_masked(place: Place) -> None:
    settings = {"JIRA_PROJECT_KEY": "ENG", "USE_OAUTH": "true", "AUTHOR": "José García", "REPO": "my-org/my-long-name"}
    secrets = {"DB_PW": "hunter-in-the-dark", "API_KEYS": "abcd1234,efgh5678", "PASSCODE": "open-sesame-please"}
    (place.path / "a.env").write_text("# note\nexport FROM_FILE='two\nwords=x'\nLEVEL=warning # why\nREPO=overridden\n")
    mock = {"command": MOCK[0], "args": MOCK[1:], "envFile": "${workspaceFolder}/a.env"}
    mock["env"] = {**settings, **secrets, "SPACE": "${OWN_SPACE}", "HOME": "/srv/elsewhere"}
    other = {"command": NO_SERVER, "args": ["-p", "swordfish", "-psesame", "root:pw@tcp(db)/app", "-e", "MODE=quick"]}
    place.env["OWN_SPACE"] = "engineering-handbook"
    servers = {"s": mock, "other": {**other, "envFile": "gone.env"}}
    (place.path / "c.json").write_text(json.dumps({"mcpServers": servers}))
    ran = place.wardian("init", "--from", "c.json")
    values = [*settings.values(), *secrets.values(), "warning", "/srv/elsewhere"]
    for value in values:
        assert f'= "{value}"' not in ran.stdout
    for value in ("swordfish", "sesame", "root:pw", "quick", "hunter"):
        assert value not in ran.stdout + ran.stderr
    assert re.findall(r"(\w+) in the envFile", ran.stderr) == ["FROM_FILE", "LEVEL"]
    assert "the envFile of `other` cannot be read" in ran.stderr

    place.env |= {**settings, **secrets, "FROM_FILE": "a", "LEVEL": "warning", "S_HOME": "/srv/elsewhere"}
    place.write(ran.stdout.partition("[mcp.other]")[0] + EVERYTHING)
    page = "ENG-123: see ENGINEERING.md, true to José García, in my-org/my-long-name and engineering-handbook"
    script = f"tool s.echo --text '{page}' | tool s.pay >/dev/null; tool s.environment"
    seen = json.loads(place.wardian("run", "--manifest", "wardian.toml", "-c", script).stdout)
    assert f"pay {json.dumps({'text': page})}" in place.events() and seen["HOME"] == "/srv/elsewhere"
    assert [seen[name] for name in secrets] == ["*" * len(value) for value in secrets.values()]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_configuration_is_read_as_editors_save_it(place: Place, encoding: str) -> None:
    text = '{ // mine\r\n"servers": { /* a, */ "a": {"command": "true", "args": ["x//y,]\\"",],},\r\n}}'
    (place.path / "c.json").write_bytes(text.encode(encoding))
    assert 'command = ["true", "x//y,]\\""]' in place.wardian("init", "--from", "c.json").stdout


@pytest.mark.parametrize(("text", "said"), [('{\n"a" 1}', "line 2 column 5"), ("[]", "no servers under `mcpServers`")])
def test_a_bad_configuration_is_an_error(place: Place, text: str, said: str) -> None:
    (place.path / "c.json").write_text(text)
    ran = place.wardian("init", "--from", "c.json")
    assert (ran.returncode, ran.stdout) == (125, "") and said in ran.stderr
