"""Recall as the rest of the device sees it. NumPy and the model load on first use."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from hmsync.model.filters import OWNER, Filters, Scope
from hmsync.model.memory import Hit, Memory
from hmsync.recall import context, shown
from hmsync.recall.blocks import Block, Entry, is_for_agents, write_block
from hmsync.recall.conversation import Conversation
from hmsync.recall.embeddings.backlog import Backlog
from hmsync.recall.embeddings.errors import ModelUnavailable
from hmsync.recall.embeddings.model_source import ModelSource
from hmsync.recall.entities import EntityKind, entities
from hmsync.recall.index import facets
from hmsync.recall.index.documents import scope_code
from hmsync.recall.index.writer import SearchIndex
from hmsync.recall.relevance import Judge
from hmsync.recall.reranker.source import RerankerSource
from hmsync.recall.results import Found, RankingOverrides
from hmsync.recall.search import reranking
from hmsync.recall.search.request import Request, abridged
from hmsync.storage.core import Core

if TYPE_CHECKING:
    from hmsync.recall.embeddings.embedder import Embedder
    from hmsync.recall.reranker.cross_encoder import CrossEncoder
    from hmsync.recall.search.searcher import Searcher

T = TypeVar("T")
Progress = Callable[[int, int], None]
# For each memory that may have been corrected, by its id, the one that may correct it.
NewerVersions = Callable[[Filters, Sequence[Memory]], Mapping[str, Memory]]

_ENTITIES_MAX = 100


class IndexReport(Struct):
    model: str | None  # None when search is by keywords only, by choice.
    memories: int
    waiting: int  # Memories that have no vector yet.
    embedded: int = 0  # By this call.
    problem: str | None = None  # Why the model is not in use.
    reranker: str | None = None  # Its name, once this process has loaded it.
    reranker_problem: str | None = None


class NamedEntity(Struct):
    name: str  # As the `entity` filter takes it.
    kind: EntityKind
    memories: int  # How many active memories name it.


class Recall:
    def __init__(
        self,
        core: Core,
        overrides: Callable[[Scope], RankingOverrides] = lambda scope: RankingOverrides(),
        newer: NewerVersions = lambda filters, shown: {},
    ) -> None:
        self._newer = newer
        self._core = core
        self.model = ModelSource(core)
        self.reranker = RerankerSource(core, self.model)
        self.overrides = overrides
        self._backlog = Backlog(core.db, self.model)
        core.ledger.add_index(SearchIndex())
        self.embedding_held = self._backlog.held
        core.ledger.on_change(self._backlog.wake)
        core.reader.add_facet(partial(facets.conditions, core))

    def search(
        self,
        query: str,
        filters: Filters,
        limit: int,
        similarity_min: float | None = None,
        *,
        load_model: bool = True,
        rerank: bool = False,
    ) -> list[Hit]:
        """Best first. It neither pulls nor reinforces.

        Without `load_model`, it uses the model only if that is loaded, and embeds no backlog.
        """
        request = Request(abridged(query), filters, limit, similarity_min)
        if rerank and limit and (reranker := self.reranker.get()):
            found = self._find(request._replace(limit=max(limit, reranking.MEMORIES_MAX)))
            found = self._reranked(reranker, request.text, found)[:limit]
        else:
            found = self._find(request, load_model=load_model)
        return [each.hit for each in found]

    def search_words(self, query: str, filters: Filters, limit: int) -> list[Hit]:
        """By keywords alone, which is quicker, for a text that is matched to the letter."""
        request, scope = Request(abridged(query), filters, limit), filters.scope or OWNER
        return [each.hit for each in self._searcher.search(request, self.overrides(scope), None)]

    def expect(self, query: str, scope: Scope) -> None:
        """Begin on `query` in the background, for a caller that has other work to do first."""
        if embedder := self.model.loaded:
            self._searcher.expect(abridged(query), scope, embedder)

    def context(
        self, prompt: str, filters: Filters, budget: int, exclude: Collection[str], *, rerank: bool
    ) -> Block:
        """The `entries` that fit in `budget`."""
        entries = self.entries(prompt, filters, exclude, None, rerank=rerank)
        return write_block("context", entries, budget, context.ENTRY_TOKENS_MAX)

    def entries(
        self,
        prompt: str,
        filters: Filters,
        exclude: Collection[str],
        exclude_session: str | None,
        *,
        rerank: bool = False,
        session: str | None = None,
    ) -> list[Entry]:
        """What is worth putting before `prompt`. It uses the reranker only if that is loaded.

        `session` is the coding session that the prompt belongs to, if any.
        """
        own = Filters(session=session, scope=filters.scope)
        was_answered = shown.answered_a_prompt(self._core, session)
        conversation = Conversation(self._core.reader, own, was_answered=was_answered)
        if not (subject := conversation.subject_of(prompt)):
            return []
        request = Request(subject, filters, context.HITS_CONSIDERED, None, exclude, exclude_session)
        found = [f for f in self._find(request) if not session or is_for_agents(f.hit.memory)]
        judge = Judge(subject, conversation.stage_of(prompt), self.model.understands(subject))
        contenders = context.contenders(found)
        if judge.stage == "later" and exclude_session:
            judge.known = conversation.known_terms(contenders)
        reranker = self.reranker.loaded if rerank else None
        if reranker and any(map(judge.may_pass_reranked, contenders)):
            contenders = context.contenders(self._reranked(reranker, subject, found))
        entries = context.choose(judge, contenders)
        newer = self._newer(filters, [entry.memory for entry in entries]) if entries else {}
        unseen = {id: memory for id, memory in newer.items() if not request.leaves_out(memory)}
        return context.with_newer(entries, unseen)

    def related(self, id: str, scope: Scope, limit: int) -> list[Hit]:
        from hmsync.recall.search.related import related

        found = self._with_model(
            scope, lambda embedder: related(self._core, self._searcher, embedder, id, scope, limit)
        )
        return [Hit(memory, round(sum(why.values()), 4), why) for memory, why in found]

    def entities(self, id: str, scope: Scope) -> list[NamedEntity]:
        reader = self._core.reader
        with self._core.db.read():
            found = entities(reader.memory(reader.find(id, scope).row).text)[:_ENTITIES_MAX]
            return [
                NamedEntity(name, kind, reader.count(Filters(entity=name, scope=scope)))
                for name, kind in found
            ]

    def embed(self, rows: Sequence[int]) -> None:
        """Give these memories their vectors now, if there is a model."""
        if self.model.enabled and self._backlog.lacks_any(rows) and (embedder := self.model.get()):
            try:
                self._backlog.embed_rows(embedder, rows)
            except ModelUnavailable as problem:
                self.model.failed(problem)

    def index(self, progress: Progress | None = None, *, rerank: bool = False) -> IndexReport:
        """Give every memory its vector. Raises if the model that was asked for cannot be had.

        `rerank` fetches the reranker too. A failure of that is only reported.
        """
        if not self.model.enabled:
            return self.report()
        embedder = self.model.require()
        if rerank:
            self.reranker.get(insist=True)
        total, done = self._backlog.count(embedder.id), 0
        for count in self._backlog.drain(embedder):
            done += count
            if progress:
                progress(done, max(total, done))
        report = self.report()
        report.embedded = done
        return report

    def report(self) -> IndexReport:
        """The state of the index. It does not load the model."""
        with self._core.db.read() as connection:
            memories = connection.execute("SELECT count(*) FROM documents").get
            if not self.model.enabled:
                return IndexReport(None, memories, 0)
            waiting = self._backlog.count(self.model.loaded.id if self.model.loaded else None)
            return IndexReport(
                self.model.name,
                memories,
                waiting,
                problem=self.model.last_problem(),
                reranker=self.reranker.name if self.reranker.loaded else None,
                reranker_problem=self.reranker.last_problem() if self.reranker.enabled else None,
            )

    def warm(self) -> None:
        """Do now what would slow the first search."""
        self._find(Request("warm", Filters(), 1))

    def warm_reranker(self) -> None:
        """Load the reranker. The first time on a machine, that downloads and builds it."""
        self.reranker.get()

    def close(self) -> None:
        self._backlog.close()
        if "_searcher" in vars(self):
            self._searcher.close()

    @cached_property
    def _searcher(self) -> "Searcher":
        from hmsync.recall.search.searcher import Searcher

        return Searcher(self._core)

    def _find(self, request: Request, *, load_model: bool = True) -> list[Found]:
        if not request.text.strip() or request.limit == 0:
            self._core.reader.where(request.filters)  # A filter that is wrong is still an error.
            return []
        scope = request.filters.scope or OWNER
        self.expect(request.text, scope)
        search = partial(self._searcher.search, request, self.overrides(scope))
        return self._with_model(scope, search) if load_model else search(self.model.loaded)

    def _reranked(self, reranker: "CrossEncoder", question: str, found: list[Found]) -> list[Found]:
        if not reranker.knows_words(question):
            return found  # It would judge by chance.
        try:
            score = partial(self._searcher.score_all, reranker)
            return reranking.rerank(self._core.reader, score, question, found)
        except ModelUnavailable as problem:
            self.reranker.failed(problem)
            return found

    def _with_model(self, scope: Scope, work: Callable[["Embedder | None"], T]) -> T:
        """Do `work` once `scope` has caught up on its vectors; or without, if the model fails."""
        embedder = self.model.get()
        try:
            if embedder:
                self._backlog.catch_up(embedder, scope_code(scope))
            return work(embedder)
        except ModelUnavailable as problem:
            self.model.failed(problem)
            return work(None)
