"""Layer 6: the policies that steer recall and sleep, and what the store knows about itself."""

from collections.abc import Iterator

import click

from hmsync.api.services.lifecycle_reports import Insights, Policy
from hmsync.cli import options
from hmsync.cli.frame import command, group, memories
from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line

policy = group("policy", "Choices that steer recall and sleep on every device.")


@command(policy, "list")
def list_policies(session: Session) -> None:
    """List every policy, with the value that is in force."""
    policies = session.store.policies()
    rows = [(each.name, _value(each), each.meaning) for each in policies]
    session.emit_table(policies, ("name", "value", "meaning"), rows, "No policies.")


@command(policy, "set")
@click.argument("name")
@click.argument("value")
def set_policy(session: Session, name: str, value: str) -> None:
    """Set a policy.

    \b
    Examples:
      hmsync policy set preset research
      hmsync policy set recall.weight.lesson 1.5
    """
    changed = session.store.set_policy(name, value)
    session.emit(changed, f"{changed.name} = {_value(changed)}")


@command(policy)
@click.argument("name")
def reset(session: Session, name: str) -> None:
    """Put a policy's default back."""
    changed = session.store.set_policy(name, None)
    session.emit(changed, f"{changed.name} = {_value(changed)}")


@command(memories)
@click.option("--project", type=options.project, help="Only this project; `.` is this repository.")
def insights(session: Session, project: str | None) -> None:
    """Show the most-used memories, patterns, gaps and advice."""
    found = session.store.insights(project=project)
    session.emit(found, list(_insight_lines(found)) or "Nothing to tell yet.")


def _value(policy: Policy) -> str:
    return str(policy.value).lower()


def _insight_lines(found: Insights) -> Iterator[str]:
    used = [f"{u.memory[:8]}  {u.title} ({counted(u.recalls, 'time')})" for u in found.most_used]
    sections = {
        "Most used": used,
        "Patterns": [f"{each.memory[:8]}  {each.text}" for each in found.patterns],
        "Gaps": [f"{each.memory[:8]}  {each.text}" for each in found.gaps],
        "Advice": found.advice,
    }
    for heading, lines in sections.items():
        if lines:
            yield click.style(heading, bold=True)
            yield from (f"  {one_line(line)}" for line in lines)
