"""Turns a graph of roster records into one membership, the same in whatever order they came.

A *cut* is a record that can take authority away. Cuts go first, most senior author first, each
right after its own ancestors. So whatever its target did concurrently comes later, and fails.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from hmsync_protocol import records
from hmsync_protocol.membership import Membership, Seniority
from hmsync_protocol.ranking import LAST, Lineage
from hmsync_protocol.records import Record


class Graph:
    """Records by depth, then id. A set of them is an integer with one bit for each."""

    def __init__(self, parents_first: Mapping[bytes, Record]) -> None:
        depth: dict[bytes, int] = {}
        for record in parents_first.values():
            depth[record.id] = 1 + max((depth[parent] for parent in record.parents), default=0)
        self.depth = depth
        self.records = sorted(parents_first.values(), key=lambda r: (depth[r.id], r.id))
        self.bit = {record.id: 1 << index for index, record in enumerate(self.records)}
        self.past: dict[bytes, int] = {}
        for record in self.records:
            self.past[record.id] = self.reach(record.parents)

    def reach(self, heads: tuple[bytes, ...]) -> int:
        """The given records and all their ancestors."""
        reached = 0
        for head in heads:
            reached |= self.past[head] | self.bit[head]
        return reached

    def precedes(self, earlier: bytes, later: bytes) -> bool:
        return bool(self.past[later] & self.bit[earlier])

    def among(self, chosen: int) -> Iterator[Record]:
        while chosen:
            lowest = chosen & -chosen
            yield self.records[lowest.bit_length() - 1]
            chosen ^= lowest


def resolve(graph: Graph) -> Membership:
    everything = (1 << len(graph.records)) - 1
    return _resolve(graph, everything & ~_beaten_joins(graph, everything))


def effort(graph: Graph) -> int:
    """About how many records `resolve` replays, so that a relay can bound it beforehand."""
    lineage = Lineage(graph.records, graph.depth)
    racing = _contested(graph, lineage, [r for r in graph.records if lineage.is_cut(r)])
    return len(graph.records) * (1 + sum(lineage.may_be_admin(cut.author) for cut in racing))


def _beaten_joins(graph: Graph, everything: int) -> int:
    """Of rival joins under one invite, those that members had not seen when they built on another.

    Only those who are members without any of the rivals count, the most senior first.
    """
    joins: dict[bytes, int] = defaultdict(int)
    for record in graph.records:
        if isinstance(record.action, records.Join):
            joins[record.author] |= graph.bit[record.id]
    rivalries = [rivals for rivals in joins.values() if rivals.bit_count() > 1]
    if not rivalries:
        return 0
    without = _resolve(graph, everything & ~sum(rivalries))
    witnesses = [record for record in without.applied if record.author in without.members]
    witnesses.sort(key=lambda record: without.seniority(record.author))
    beaten = 0
    for rivals in rivalries:
        surviving = rivals
        for witness in witnesses:
            surviving = surviving & graph.past[witness.id] or surviving
        beaten |= rivals & ~surviving
    return beaten


def _resolve(graph: Graph, chosen: int) -> Membership:
    lineage = Lineage(list(graph.among(chosen)), graph.depth)
    cuts = [record for record in graph.among(chosen) if lineage.is_cut(record)]
    by_rank: dict[Seniority, int] = defaultdict(int)
    by_rank[LAST] = sum(graph.bit[cut.id] for cut in cuts)
    # Rank only decides races, and finding it costs a replay, so it is skipped where there is none.
    for cut in _contested(graph, lineage, cuts):
        if not lineage.may_be_admin(cut.author):
            by_rank[lineage.plain_seniority(cut.author)] |= graph.bit[cut.id]
        elif (before := _resolve_ranked(graph, graph.past[cut.id] & chosen, by_rank)).takes(cut):
            by_rank[before.seniority(cut.author)] |= graph.bit[cut.id]
    return _resolve_ranked(graph, chosen, by_rank)


def _contested(graph: Graph, lineage: Lineage, cuts: list[Record]) -> list[Record]:
    racing = earlier = 0
    for cut in (cut for cut in cuts if not lineage.only_closes_invites(cut)):
        if rivals := earlier & ~graph.past[cut.id]:
            racing |= rivals | graph.bit[cut.id]
        earlier |= graph.bit[cut.id]
    return list(graph.among(racing))


def _resolve_ranked(graph: Graph, chosen: int, by_rank: Mapping[Seniority, int]) -> Membership:
    order = _arrange(graph, chosen, [by_rank[rank] for rank in sorted(by_rank)])
    while True:
        membership = Membership(depth=graph.depth, precedes=graph.precedes)
        for record in order:
            membership.apply(record)
        void = {r.id for r in membership.applied if _escaped_removal(graph, membership, r)}
        if not void:
            return membership
        order = [record for record in order if record.id not in void]


def _escaped_removal(graph: Graph, membership: Membership, record: Record) -> bool:
    """Whether the record got in ahead of its author's removal, which had not seen it."""
    author = membership.members.get(record.author) or membership.invitations.get(record.author)
    if not author or author.removed_by in (None, record.id):
        return False
    assert author.removed_by
    stands = isinstance(record.action, records.Remove)
    return not stands and not graph.precedes(record.id, author.removed_by)


def _arrange(graph: Graph, chosen: int, ranked_cuts: list[int]) -> list[Record]:
    order: list[Record] = []
    left = chosen
    stack = [(chosen, 0)]
    while stack:
        scope, closing = stack[-1]
        wanted = scope & left
        if senior := next((cuts & wanted for cuts in ranked_cuts if cuts & wanted), 0):
            cut = next(graph.among(senior))
            stack.append((graph.past[cut.id], graph.bit[cut.id]))
        else:
            order += graph.among(wanted | closing)
            left &= ~(wanted | closing)
            stack.pop()
    return order
