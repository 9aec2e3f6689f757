"""Every route of the API. Each function's docstring is its summary in OpenAPI."""

from io import BytesIO

from hmsync import transfer
from hmsync.api.services.changes import change_marker
from hmsync.api.services.related import related_hits
from hmsync.api.services.reports import (
    Change,
    Doubt,
    NamedEntity,
    RetentionCurve,
    SleepReport,
    WakeSummary,
)
from hmsync.api.services.reviewing import reopen_conflict, reopen_doubt, unchanged
from hmsync.api.services.writers import Writing, writings
from hmsync.model.errors import InvalidInput
from hmsync.model.memory import Hit, Memory, Tree
from hmsync.model.reports import Stats
from hmsync.model.sessions import SessionDetail, SessionSummary, Shown
from hmsync.model.sync_reports import Device, Member, SyncReport, SyncStatus
from hmsync.model.team import LogEvent, Proposal
from hmsync.model.users import User
from hmsync.model.versions import check_version
from hmsync.store import Store
from hmsync.transfer.reports import ImportReport
from hmsync.web import requests
from hmsync.web.reading import arguments, given
from hmsync.web.routing import Routes

ROUTES = Routes()
on = ROUTES.on


@on("POST", "/memories")
def add(store: Store, request: requests.Draft) -> Memory:
    """Remember a text. A `key` makes a retry harmless."""
    return store.add(**given(request))


@on("POST", "/batch")
def add_many(store: Store, request: requests.Batch) -> list[Memory]:
    """Add several memories: all of them or none."""
    drafts = []
    for item, draft in enumerate(request.memories):
        try:
            drafts.append(given(draft))
        except InvalidInput as error:
            error.item = item
            raise
    return store.add_many(drafts)


@on("GET", "/memories")
def list_(store: Store, request: requests.Listing) -> list[Memory]:
    """List the active memories, newest first, or those that the filters pick."""
    return store.list(**given(request))


@on("GET", "/memories/{id}")
def get(store: Store, id: str) -> Memory:
    """Get a memory of any status, by its id or a prefix of it."""
    return store.get(id)


@on("PATCH", "/memories/{id}")
def edit(store: Store, id: str, request: requests.Changes) -> Memory:
    """Change fields. Null clears one, and a new text settles a conflict."""
    changes = arguments(request)
    if not changes.keys() - {"version"}:
        raise InvalidInput(
            "`body` has nothing to change.", "Name a field, such as the text.", "body"
        )
    return store.edit(id, **changes)


@on("DELETE", "/memories/{id}")
def forget(store: Store, id: str, request: requests.Forgetting) -> Memory:
    """Hide a memory until it is restored, or with `purge` erase it for good."""
    return store.forget(id, purge=request.purge, version=request.version)


@on("POST", "/memories/{id}/restore")
def restore(store: Store, id: str) -> Memory:
    """Bring back a forgotten or superseded memory."""
    return store.restore(id)


@on("POST", "/memories/{id}/reopen")
def reopen_conflict_(store: Store, id: str, request: requests.Seen) -> Memory:
    """Take back the choice of one version, so that the memory is in conflict again."""
    with unchanged(store, version=(id, request.version)):
        return reopen_conflict(store, id)


@on("GET", "/memories/{id}/history")
def history(store: Store, id: str) -> list[Memory]:
    """List every version of a memory and of its corrections, oldest first."""
    return store.history(id)


@on("GET", "/memories/{id}/writers")
def writers(store: Store, id: str) -> list[Writing]:
    """List each text that a memory has had, oldest first, with its author and device."""
    return writings(store, id)


@on("GET", "/memories/{id}/tree")
def tree(store: Store, id: str, request: requests.Depth) -> Tree:
    """Get a memory with those under it."""
    return store.tree(id, depth=request.depth)


@on("GET", "/memories/{id}/derived")
def derived(store: Store, id: str) -> list[Memory]:
    """List the memories that were drawn from this one."""
    return store.derived(id)


@on("GET", "/memories/{id}/related")
def related(store: Store, id: str, request: requests.Few) -> list[Hit]:
    """List the memories that share entities, links or meaning with this one."""
    return related_hits(store, id, request.limit)


@on("GET", "/memories/{id}/entities")
def entities(store: Store, id: str) -> list[NamedEntity]:
    """List the people, tools, files and identifiers that a memory names."""
    return store.entities(id)


@on("GET", "/memories/{id}/retention")
def retention_curve(store: Store, id: str, request: requests.Span) -> RetentionCurve:
    """See how a memory will fade if it is not used."""
    return store.retention_curve(id, days=request.days)


@on("POST", "/search")
def search(store: Store, request: requests.Search) -> list[Hit]:
    """Find memories, best first, with the evidence for each."""
    return store.search(**given(request))


@on("POST", "/context")
def context(store: Store, request: requests.Prompt) -> requests.Text:
    """Get the text to put before a prompt. It is empty when nothing is relevant."""
    return requests.Text(store.context(**given(request)))


@on("GET", "/brief")
def brief(store: Store, request: requests.Briefing) -> requests.Text:
    """Get the text to start a session with."""
    return requests.Text(store.brief(**given(request)))


@on("GET", "/sessions")
def sessions(store: Store, request: requests.Sessions) -> list[SessionSummary]:
    """List agents' sessions, the last active first, with the files that each changed."""
    return store.sessions(**given(request))


@on("GET", "/sessions/{id}")
def session(store: Store, id: str) -> SessionDetail:
    """Get a session, with its exchanges and what was learned from them."""
    return store.session(id)


@on("GET", "/why")
def why(store: Store, request: requests.File) -> list[Memory]:
    """List the lasting memories about a file, then the exchanges that changed it."""
    return store.why(**given(request))


@on("GET", "/shown", for_users=False)
def shown(store: Store, request: requests.InSession) -> list[Shown]:
    """List what this device's hooks put before a session, with the moment and the reason."""
    return store.shown(request.session)


@on("POST", "/memories/{id}/mark")
def mark(store: Store, id: str, request: requests.Mark) -> Memory:
    """Say that a memory was useful or wrong. A wrong one is no longer shown unasked."""
    return store.mark(id, request.verdict)


@on("GET", "/unconfirmed")
def unconfirmed(store: Store, request: requests.InProject) -> list[Memory]:
    """List the statements that sleep was not sure of, newest first."""
    return store.unconfirmed(**given(request))


@on("POST", "/memories/{id}/confirm")
def confirm(store: Store, id: str, request: requests.Seen) -> Memory:
    """Keep an unconfirmed statement, as the kind that was proposed for it."""
    with unchanged(store, version=(id, request.version)):
        return store.confirm(id)


@on("POST", "/memories/{id}/reject")
def reject(store: Store, id: str, request: requests.Seen) -> Memory:
    """Forget an unconfirmed statement. Sleep will not take it from its source again."""
    with unchanged(store, version=(id, request.version)):
        return store.reject(id)


@on("GET", "/proposals", for_users=False)
def proposals(store: Store, request: requests.Proposals) -> list[Proposal]:
    """List the changes proposed to company spaces, oldest first, with what each contradicts."""
    return store.proposals(**given(request))


@on("POST", "/proposals/{id}/accept", for_users=False)
def accept_proposal(store: Store, id: str, request: requests.Acceptance) -> Memory:
    """Make a proposed change. The decision is signed, and cannot be taken back."""
    if request.target_version is not None and (target := store.proposal(id).target):
        check_version(target, request.target_version, "target_version")
    return store.accept_proposal(id, text=request.text)


@on("POST", "/proposals/{id}/reject", for_users=False)
def reject_proposal(store: Store, id: str) -> Proposal:
    """Turn a proposal down, or withdraw your own."""
    return store.reject_proposal(id)


@on("POST", "/sleep")
def sleep(store: Store, request: requests.Sleep) -> SleepReport:
    """Draw out facts, merge repeats and retire what was corrected."""
    return store.sleep(request.mode, dry_run=request.dry_run)


@on("GET", "/wake-summary")
def wake_summary(store: Store, request: requests.Since) -> WakeSummary:
    """See what sleep has changed lately."""
    return store.wake_summary(**given(request))


@on("POST", "/changes/{id}/undo")
def undo(store: Store, id: str) -> Change:
    """Undo one change that sleep made."""
    return store.undo(id)


@on("GET", "/doubts")
def doubts(store: Store, request: requests.Few) -> list[Doubt]:
    """List the corrections that sleep was unsure of."""
    return store.doubts(limit=request.limit)


@on("POST", "/doubts/{id}/settle")
def settle(store: Store, id: str, request: requests.Verdict) -> Doubt:
    """Say whether the newer memory of a doubt replaces the older."""
    old, _, new = id.partition("-")
    seen = {"old_version": (old, request.old_version), "new_version": (new, request.new_version)}
    with unchanged(store, **seen):
        return store.settle(id, replace=request.replace)


@on("POST", "/doubts/{id}/reopen")
def reopen_doubt_(store: Store, id: str) -> Doubt:
    """Take back the answer to a doubt."""
    return reopen_doubt(store, id)


@on("GET", "/changes/marker", for_users=False)
def marker(store: Store) -> requests.Marker:
    """Get a text that differs after anything has been written. It is cheap to poll."""
    return requests.Marker(change_marker(store))


@on("GET", "/stats")
def stats(store: Store) -> Stats:
    """Count memories by kind, layer, project and space."""
    return store.stats()


@on("POST", "/import")
def import_(store: Store, request: requests.Import) -> ImportReport:
    """Import the text of an export, or of any file that `hmsync import` reads."""
    options = given(request)
    return transfer.import_stream(store, BytesIO(options.pop("text").encode()), **options)


@on("GET", "/users/export", for_users=False)
def export_user(store: Store, request: requests.Person) -> requests.Text:
    """Export all of an end user's memories, as JSON Lines."""
    theirs = store.for_user(request.user, namespace=request.namespace)
    return requests.Text("".join(transfer.export_lines(theirs)))


@on("GET", "/users", for_users=False)
def users(store: Store) -> list[User]:
    """List applications' end users."""
    return store.users()


@on("DELETE", "/users", for_users=False)
def purge_user(store: Store, request: requests.Person) -> requests.Purged:
    """Purge all of an end user's memories, on every device and relay."""
    return requests.Purged(store.purge_user(request.user, namespace=request.namespace))


@on("GET", "/sync", for_users=False)
def sync_status(store: Store) -> SyncStatus:
    """See each space and relay as of the last contact."""
    return store.sync_status()


@on("POST", "/sync", for_users=False)
def sync(store: Store) -> SyncReport:
    """Exchange changes with every relay now."""
    return store.sync()


@on("GET", "/devices", for_users=False)
def devices(store: Store, request: requests.InSpace) -> list[Device]:
    """List the devices of a space."""
    return store.devices(space=request.space)


@on("GET", "/members", for_users=False)
def members(store: Store, request: requests.InSpace) -> list[Member]:
    """List the people in a space, with their roles."""
    return store.members(space=request.space)


@on("GET", "/log", for_users=False)
def space_log(store: Store, request: requests.Log) -> list[LogEvent]:
    """List who added, changed, approved, joined and was removed in a space, the latest first."""
    return store.space_log(**given(request))
