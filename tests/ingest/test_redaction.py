import random
import re
import string
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.ingest.redaction import Redactor

redact = Redactor().redact
# Keys are put together here so that secret scanners leave this file alone.
RANDOM = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
KEYS = [
    *(prefix + RANDOM for prefix in ("ghp_", "github_pat_", "glpat-", "xoxb-12-", "sk_live_", "whsec_", "AIza", "sk-")),
    *(prefix + RANDOM for prefix in ("sk-ant-api03-", "sk-proj-", "hf_", "npm_", "pypi-Ag", "gsk_", "hvs.", "clew_")),
    "AKIA" + "Q7RZ2M4K9TXW3B5N",
    f"SG.{RANDOM[:22]}.{RANDOM}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}",
    f"123456789:AA{RANDOM}",
]
BEGIN, END = "-----BEGIN RSA PRIVATE" + " KEY-----", "-----END RSA PRIVATE" + " KEY-----"


@pytest.mark.parametrize("key", KEYS)
def test_a_providers_key_is_removed_and_named(key):
    text, kinds = redact(f"Deploy with ({key}), then wait.")
    assert text == "Deploy with ([REDACTED]), then wait."
    assert len(kinds) == 1


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://app:§@db:5432/shop", "hunter2"),
        ("postgres://app:§@db/shop", "p@ss/w0rd"),
        ("redis://:§@cache", "swordfish"),
        ("DB_PASSWORD=§ make run", "swordfish"),
        ("password: §\nuser: app", "swordfish"),
        ("password: §\nuser: app", "Summer(2026)!"),
        ("DB_PASSWORD=§", "Abc[" + RANDOM[:16]),
        ("DB_PASSWORD=§", "Abc[aBxdEqgHwjKzmNpQ"),
        ("Logged in with token=§)", "Some(x7Kq92LmTz"),
        ("The password is §", "k8sRocks"),
        ("The password is §", "s3Cret"),
        ("\tpassword\nines\t§", "x7Kq92LmTz"),
        ("Admin password: §", "swordfish"),
        ("DB_PASSWORD=§", "correct_horse_battery"),
        ('{"password": "§", "user": "app"}', "correct horse"),
        ('"{\\"apiKey\\": \\"§\\"}"', RANDOM),
        ("The staging password is §.", "Tr0ub4dor&3"),
        ("The password for staging is § until May.", "hunter22"),
        ("**Password:** § for now", "hunter2"),
        ("Server=db;Pwd=§", "s3cret"),
        ("aws_secret_access_key = §", RANDOM + "/+ab"),
        ("API_KEY=§", "550e8400-e29b-41d4-a716-446655440000"),
        ("https://example.com/feed?token=§&page=2", RANDOM),
        ("Authorization: Bearer §", RANDOM),
        ("Authorization: Basic §", "YXBwOmh1bnRlcjI="),
        ("curl -u app:§ https://example.com", "hunter2"),
        ("mysql --password § shop", "hunter2"),
        ("https://hooks.slack.com/services/§", "T0000/B0000/" + RANDOM),
        ("before § after", "<redacted>a <REDACTED>b</redacted> c</redacted>"),
        ("key § done", f"{BEGIN}\\n{RANDOM}\\n{END}"),
    ],
)
def test_a_secret_is_known_by_what_is_around_it(around, secret):
    assert redact(around.replace("§", secret))[0] == around.replace("§", "[REDACTED]")


WRITTEN = Path(__file__).with_name("secret_places.txt").read_text(encoding="utf-8").splitlines()
PLACES = [line.replace("\\n", "\n").replace("\\t", "\t") for line in WRITTEN]


@pytest.mark.parametrize("around", PLACES)
def test_a_random_value_is_removed_wherever_a_name_or_command_tells(around):
    draw = random.Random(around)
    for _ in range(3):
        secret = "".join(draw.choices(string.ascii_letters + string.digits, k=16))
        assert redact(around.replace("§", secret))[0] == around.replace("§", "[REDACTED]")


def test_a_field_is_judged_with_its_name():
    assert Redactor().redact_field("db_password", "hunter2") == ("[REDACTED]", ["password or key"])
    assert Redactor().redact_field("issue key", "HADOOP-17796") == ("HADOOP-17796", [])


@pytest.mark.parametrize("end", [END, ""])
def test_a_private_key_goes_whole_and_lines_keep_their_numbers(end):
    assert redact(f"Key:\n{BEGIN}\n{RANDOM}\n{RANDOM}\nab==\n{end}\nRotate it.") == (
        "Key:\n[REDACTED]\n\n\n\n\nRotate it.",
        ["private key"],
    )


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8, request 550e8400-e29b-41d4-a716-446655440000.",
        "The password reset flow sends a token by mail.",
        "Password: ask Ines for it",
        "The password is stored in Vault, and the token is rotated daily.",
        "The password is sha256 hashed.",
        "password = os.environ['DB_PASSWORD']",
        "connect(password=settings.db_password, token=get_token())",
        "def login(password: str, token: Optional[str] = None)",
        "PASSWORD=${DB_PASSWORD} TOKEN=$GITHUB_TOKEN API_KEY=<your key> secret: {{ vault_secret }}",
        "secret: tls-certificate-name, max_token=4096, PWD=/home/ines",
        "postgres://app:${PASSWORD}@db and https://example.com:8443/@ines and git@example.com:shop.git",
        "We use task-runner-with-a-long-name and sk-learn-style-pipelines-everywhere.",
        "Bearer authentication is required.",
        f"The file starts with {BEGIN} and ends with {END}.",
        "Logs show password: <redacted> there.",
        "Rotate the API key: 2026-03-14",
        "Commit that removed the secret: 3f9c2a71",
        "Commit that removed the secret: 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Reset password: done",
        "Forgot password: slow",
        "private_key: certs/server.key",
        "imagePullSecret: ghcr-pull-2026",
        "PWD=/home/ana/shop",
        "first_pass = 3",
        "License key: Apache-2.0",
        "design token: color-primary-500",
        "the branch sk-1234-fix-checkout-rounding",
        "BasicAuth(username=auth[0], password=auth[1])\ntoken = b64encode(pair)\n# The token is explicitly given",
        "Authorization: Bearer dGVzdC1hcGkta2V...",
        f"idempotency key: {RANDOM}, user id {RANDOM}",
        "PASSWORD_FILE=/run/secrets/db PASSWORD_MIN_LENGTH=12 TOKEN_TTL=3600s",
        "    self.password = typed\n    login(user, password=typed)\n    token = tokens[0]",
        "stdECHKeys = append(stdECHKeys, tls.EncryptedClientHelloKey{",
        "temp_key = pyOpenSSLutil.ffi.gc(temp_key, pyOpenSSLutil.lib.EVP_PKEY_free)",
        "key: Option<KeyOrIdx<'de>>,\nself.key = Some(KeyOrIdx::Key(key));",
        "\t\tvar b64Pwd string\n\t\th.Args(&b64Pwd)",
        "\t\t\tPassword: b64Pwd,",
        "* allow dynamic keys ([a6e5f82](https://example.com/shop/commit/a6e5f82d8ea5fe55432d0277e88300045eca4237))",
        "mysql -p shop, or pass --password to be asked",
        "| Setting | Password |\n|---|---|\n| web-1 | in Vault |",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == (text, [])


def test_the_users_patterns_apply_but_not_to_the_mark():
    redactor = Redactor([re.compile(r"ACME-\d+"), "[A-Z]{8}", "z*"])
    assert redactor.redact("licence ACME-42") == ("licence [REDACTED]", ["redact.patterns"])
    assert redactor.redact("licence [REDACTED]") == ("licence [REDACTED]", [])


@pytest.mark.parametrize(
    "unit",
    [
        *("password=", "token='", "eyJ", "eyJaaaaaaaaa.", "a://b:", "://a:b@", "<redacted>", BEGIN, "sk-a-"),
        *("password ", "key", "key=a/", "mysql ", "mysql -p$", "cookie:", "key,\n", "<key>", "key: |\n "),
    ],
)
def test_repeated_beginnings_of_secrets_do_not_hang(unit):
    assert redact(unit * (60_000 // len(unit)) + f"</redacted>\n{KEYS[0]}")[0].endswith("\n[REDACTED]")


PIECES = [
    f" {KEYS[0]}",
    *KEYS[1:3],
    BEGIN,
    END,
    RANDOM,
    "<redacted>",
    "</redacted>",
    "password",
    "token",
    "[REDACTED]",
    "Bearer ",
]
PIECES += [*"=:@\"' \n\r\\", "://", " is ", "a1"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map("".join))
def test_redaction_is_idempotent_keeps_lines_and_leaves_no_key(text):
    text += f" {KEYS[0]} "
    clean, kinds = redact(text)
    assert kinds
    assert KEYS[0] not in clean
    assert clean.count("\n") == text.count("\n")
    assert redact(clean) == (clean, [])


@pytest.mark.parametrize(
    "line",
    [
        "SEMVER_RE='[^0-9]*([0-9A-Za-z-]+)'",
        "BUILD_ID=BrGwBPWSdTrSXs7o",
        "PUBLIC_KEY=BrGwBPWSdTrSXs7o",
        "JAVA_MAIN=OrderServiceApplication",
        "2001:0470:85a3:0000:8a2e",
        "main.go:1204:17:error:undefined",
    ],
)
def test_a_line_that_only_has_the_shape_of_a_secrets_place_stays(line):
    assert redact(line)[0] == line
