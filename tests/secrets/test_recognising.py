"""What counts as a secret, in a text and in a command."""

import base64
import json
import subprocess
from urllib.parse import quote

import pytest
from support.private.secrets import Secrets, blank, classify, lift, variables_for

TAIL = "a1B2c3D4e5F6" * 3
WORD = "plum-" + "47-kettle"


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.py", f"client = OpenAI(api_key='sk-proj-{TAIL}')", "source"),
        ("a.py", f"os.environ['WANDB_API_KEY'] = '{TAIL}'", "source"),
        ("a.py", f"wandb.login(key='{TAIL}')", "source"),
        ("a.py", f"token = os.environ.get('HF_TOKEN', '{TAIL}')", "source"),
        ("a.py", f"connect('mysql://me:{WORD}@db/x')", "source"),
        ("a.py", f"headers = {{'Authorization': 'Bearer {TAIL}'}}", "source"),
        ("a.sh", f"export DB_PASS={WORD}\npython a.py", "source"),
        ("a.sh", f"fetch --token {WORD}", "source"),
        ("a.py", "token = tokens[0]\npassword = getpass()\napi_key = os.environ['API_KEY']", None),
        ("a.py", "eos_token = '<|im_end|>'\nmask_token = 'extra_id_0'\ntoken = 'Hello'", None),
        ("a.py", f"SHA256 = '{TAIL}'\nrow = {{'key': '{TAIL}'}}", None),
        ("a.py", "url = f'postgres://{user}:{password}@{host}'\napi_key = 'YOUR_API_KEY'", None),
        ("a.py", "OpenAI(api_key='not-needed')\nfields = ('token', 'layer_norm_1')", None),
        ("a.py", "first_pass = 'conv3x3_relu'\nmodel = 'sk-learn-random-forest-baseline'", None),
        ("a.sh", "python a.py --pass 2 --max-token 4096 --token $TOKEN --key accuracy", None),
        ("secrets.py", "def load(): ...", None),
        ("words.json", json.dumps([{"token": f"word{n:06}"} for n in range(50)]), None),
        ("answers.key", "A\nB\nC\n", None),
        ("openai_key.txt", TAIL, "credential"),
        ("rootkey.csv", "Id,Key\n" + "AKIA" + "Q7" * 8 + f",{TAIL}abcd\n", "credential"),
        ("db.ini", f"[db]\nhost = somewhere.example\nuser = me\npassword = {WORD}\n", "settings"),
    ],
)
def test_files(tmp_path, name, text, kind):
    (tmp_path / name).write_text(text)
    assert classify(tmp_path / name) == kind


@pytest.mark.parametrize(
    "line",
    [
        f"A=1 DB_PASS={WORD} printenv DB_PASS",
        f"export API_KEY='{WORD} $x'; printenv API_KEY",
        f'echo --password "{WORD} \\" x" --epochs 3',
        f"echo --token={WORD} hub.api_key={WORD}2",
        f"echo db://me:{WORD}@host 'db://me:{WORD}$@host' \"db://me:{WORD}@host\"",
        f"sh -c 'TOKEN={WORD} printenv TOKEN'",
        f"echo -u me:{WORD} -H 'Authorization: Bearer {WORD}'",
        f"""echo '{{"api_key": "{WORD}"}}'""",
    ],
)
def test_a_lifted_command_does_the_same(tmp_path, line):
    lifted = lift(line, tmp_path)
    variables = {"PATH": "/usr/bin:/bin", **variables_for(lifted, tmp_path)}
    said = [subprocess.check_output(one, shell=True, env=variables) for one in (line, lifted)]
    assert WORD not in lifted and said[0] == said[1] and lift(lifted) == lifted


@pytest.mark.parametrize(
    "line",
    [
        'TOKEN=$TOKEN python a.py --token $(cat file) --password "$PASS"',
        "MAX_TOKENS=4096 python a.py --eos-token '</s>' --key val_loss --token-file a/b.txt",
        f"python a.py --revision {TAIL} --credentials ~/keys/robot.json --no-auth train",
        "python -u train.py --use_auth_token True",
    ],
)
def test_an_ordinary_command_is_left_alone(line):
    assert lift(line) == line


def test_a_value_is_blanked_in_its_printed_forms_and_where_a_log_is_cut():
    value = f'{WORD}"/é'
    forms = [json.dumps(value), quote(value, safe=""), base64.b64encode(value.encode()).decode()]
    assert all("[key]" in Secrets([value]).blank(form) for form in forms)
    gap = "\n[... 5 bytes left out ...]\n"
    assert Secrets([WORD]).blank(f"a {WORD[:9]}{gap}{WORD[5:]} b") == f"a [key]{gap}[key] b"


def test_a_message_loses_the_keys_of_the_environment(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", WORD)
    assert blank(f"Use {WORD}, or password={TAIL}") == "Use [key], or password=[key]"
