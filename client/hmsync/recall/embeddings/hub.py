"""Files from the Hugging Face Hub, through its cache."""

import logging
import os
import re
from pathlib import Path

from hmsync.recall.embeddings.errors import ModelUnavailable
from hmsync.settings.recall import DEFAULT_EMBEDDER, DEFAULT_RERANKER

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PROXIES = ("ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY")
# Devices share vectors only if their files are the same, and the thresholds fit these weights.
_REVISIONS = {
    DEFAULT_EMBEDDER: "751bff37182d3f1213fa05d7196b954e230abad9",
    DEFAULT_RERANKER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}


def is_hub_name(name: str) -> bool:
    return bool(_HUB_NAME.fullmatch(name)) and not Path(name).is_dir()


def cached(name: str, file: str) -> Path | None:
    """Where the cache has the model's file. Uses no network."""
    _without_telemetry()
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, file, revision=_REVISIONS.get(name))
    return Path(path) if isinstance(path, str) else None


def download(name: str, file: str, next_step: str, *, show_progress: bool) -> Path | None:
    """None if the model has no such file. `next_step` is the advice if the download fails."""
    _without_telemetry()
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *args: object, **options: object) -> None:
            options |= {"disable": not show_progress, "desc": f"Downloading {name}", "leave": False}
            super().__init__(*args, **options)  # type: ignore[no-untyped-call]

    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.CRITICAL)  # It prints each retry, and a library must print nothing.
    try:
        return Path(hf_hub_download(name, file, revision=_REVISIONS.get(name), tqdm_class=Bar))
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # The Hub's client passes on whatever its transport raises.
        problem = f"The model {name} could not be downloaded ({type(error).__name__})."
        raise ModelUnavailable(problem, _proxy_advice() + next_step) from error
    finally:
        hub_log.setLevel(level)


def assets_folder(purpose: str) -> Path:
    """A folder beside the cache, for what is made from its files. Every store shares it."""
    _without_telemetry()
    from huggingface_hub import cached_assets_path

    return Path(cached_assets_path("hmsync", purpose))


def _proxy_advice() -> str:
    """It names the variables only, since their values may hold a password."""
    names = sorted(name for name, value in os.environ.items() if value and name.upper() in _PROXIES)
    schemes = "http://, https://, socks5:// or socks5h://"
    return f"Check the proxy in {' and '.join(names)}: it must begin {schemes}. " if names else ""


def _without_telemetry() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # The client reads it on import.
