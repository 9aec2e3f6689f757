"""How a repository's remote or folder becomes a project's name, the same on every device."""

import re

_REMOTE = re.compile(
    r"""(?: [a-z][a-z0-9+.-]*:// (?:[^/]*@)? (?P<url_host>\[[^\]/]+\]|[^/:]+) (?::\d*)? /
          | (?:[^/@]*@)? (?P<scp_host>[^/\\:]{2,}) : (?!//) )
        (?P<path>.+)""",
    re.VERBOSE,
)
# Hosts that serve one repository under a second name for SSH.
_SAME_HOST = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "ssh.dev.azure.com": "dev.azure.com",
}
# People with two accounts give the host an alias in their SSH settings, like `github.com-work`.
_ALIAS = re.compile(r"(github|gitlab|bitbucket)(?:\.com|\.org)?(?:[-_][\w-]+)?")


def project_of_remote(url: str) -> str | None:
    """`github.com/acme/shop` for any spelling of that remote; None for a path on this machine."""
    match = _REMOTE.fullmatch(url.strip().lower())
    if match is None:
        return None
    host = _usual_host(match["url_host"] or match["scp_host"])
    path = match["path"].partition("?")[0].strip("/").removesuffix(".git")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return f"{host}/{path}" if path else None


def project_of_folder(folder: str) -> str | None:
    """The last part of a POSIX or Windows path, which names a project that has no remote."""
    name = re.split(r"[/\\]", folder.rstrip("/\\"))[-1]
    return None if not name or name.endswith(":") else name


def short_name(project: str) -> str | None:
    """`shop` for `github.com/acme/shop`; None for a name that did not come from a remote."""
    host, _, path = project.partition("/")
    return path.rpartition("/")[2] if path and "." in host else None


def _usual_host(host: str) -> str:
    if alias := _ALIAS.fullmatch(host):
        return "bitbucket.org" if alias[1] == "bitbucket" else f"{alias[1]}.com"
    return _SAME_HOST.get(host, host.removeprefix("www."))
