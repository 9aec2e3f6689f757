import pytest

from hmsync.model.redaction import REDACTED, redact

# Assembled here, so that no scanner takes this file for a leak.
RANDOM = "Zq7Lm2Xv9Rt4Kp8Wn3Bc6Hd1Jf5Gs0YaTe4Uo9Ii"
BODY = f"{RANDOM}{RANDOM[:24]}\n{RANDOM[::-1]}\nAb3=="


@pytest.mark.parametrize(
    "token",
    [
        *(prefix + RANDOM for prefix in ("sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "ghp_")),
        *(prefix + RANDOM for prefix in ("github_pat_", "glpat-", "xoxb-12-", "hf_", "npm_")),
        *(prefix + RANDOM for prefix in ("AIza", "pypi-AgE", "123456789:AA", "tskey-auth-")),
        "hms1-" + "abc234" * 20,
        "AKIA" + RANDOM[:16].upper(),
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----".replace("\n", "\\n"),
        f"-----BEGIN OPENSSH PRIVATE KEY-----\n{RANDOM}",
    ],
)
@pytest.mark.parametrize("around", ["use {} for now", "密钥是{}。", '"{}"'])
def test_a_token_is_known_by_its_shape(token, around):
    assert redact(around.format(token)) == around.format(REDACTED)


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://app:{}@db.internal/orders", "p@ss:w0rd"),
        ("https://{}@example.com/a.git", RANDOM),
        ("curl -H 'Authorization: Bearer {}' localhost", RANDOM),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("curl -u admin:{} localhost", "letmein"),
        ("mysql -u root -p{} orders", "letmein"),
        ("export AWS_SECRET_ACCESS_KEY={}", "wJalr/K7MDENG/bPxRfiCY" + RANDOM[:18]),
        ("DB_PASSWORD={}\nDB_PORT=5432", "swordfish"),
        ("HMSYNC_PASSPHRASE='{}' hmsync list", "correct horse battery"),
        ('{{"api_key": "{}", "page": 2}}', RANDOM),
        ('{{\\"clientSecret\\":\\"{}\\"}}', RANDOM),
        ("password: {}", "hunter2"),
        ("Server=db;Password={};Port=1", "Tr0ub4dor&3"),
        ("hmsync connect --token {} --json", RANDOM),
        ("hmsync connect --recover '{}'", " ".join(["abandon"] * 12)),
        ("Recovery key: {}", " ".join(["abandon"] * 12)),
        ("my password is {} by the way", "hunter22"),
        ("the API key for staging is {}", RANDOM),
        ("https://hooks.slack.com/services/{}", f"T01/B02/{RANDOM}"),
        ("Cookie: {}", f"session={RANDOM}; theme=dark"),
    ],
)
def test_a_secret_is_known_by_its_place(around, secret):
    redacted = redact(around.format(secret))
    assert redacted == around.format(REDACTED)
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixed task-1234567890-abcdefghijkl",
        "def login(password: str, token: Token | None = None):",
        "token = lexer.next_token()",
        "password = os.environ['DB_PASSWORD']",
        "connect(password=password, api_key=settings.api_key)",
        "API_KEY=$OPENAI_API_KEY and TOKEN=${TOKEN} and password: <yours>",
        "max_tokens: 4096, token: 12345678",
        "The password is required, and the token is refreshed hourly.",
        "The secret is out: bearer bonds are back in Asia.",
        "pip install sk-learn-compatible-estimators",
        "ssh://git@example.com:22/a.git and http://localhost:8080/a@b",
        "private_key: ~/.ssh/id_ed25519",
        "A key starts with -----BEGIN RSA PRIVATE KEY----- and then goes on.",
        "if password == other1: pass",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact(text) == text


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "unit", ["sk-", "eyJ", "://a:", "token=", "-----BEGIN PRIVATE KEY----- ", "password for "]
)
def test_repetitive_text_does_not_stall(unit):
    assert redact(unit * 20_000 + f" ghp_{RANDOM}").endswith(REDACTED)
