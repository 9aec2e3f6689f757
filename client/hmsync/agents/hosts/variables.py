"""The environment variables that hosts are told to pass to the MCP server."""

import os
import re

FOLDER_VARIABLE = "HMSYNC_FOLDER"  # the agent's folder, where that is not the server's own
# Codex and Hermes hand a server only the variables that are named.
FORWARDED = [
    *("HMSYNC_PASSPHRASE", "HMSYNC_EMBEDDER", "HMSYNC_DAEMON", "HMSYNC_PROJECT", "TZ"),
    *("HMSYNC_ACCESS_KEY", "CI"),  # a job
    *("XDG_RUNTIME_DIR", "PYTHON_KEYRING_BACKEND", "DBUS_SESSION_BUS_ADDRESS"),  # the keyring
    *("HF_HOME", "HF_HUB_CACHE", "HF_ENDPOINT", "HF_HUB_OFFLINE", "XDG_CACHE_HOME"),  # the models
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
]


def drop_placeholders() -> None:
    """Unsets those that the host had no value for, and so passed as `${NAME}`."""
    for name in (FOLDER_VARIABLE, *FORWARDED):
        if re.fullmatch(r"\$\{(?:[A-Z_]+|[a-z]+_proxy|workspaceFolder)\}", os.getenv(name, "")):
            del os.environ[name]
