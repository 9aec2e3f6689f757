def test_search_prints_memories_and_explains(cli, store):
    memory = store.add("Pass --dry-run to migrate.py\x1b[2J first")
    [hit] = cli("search", "dry", "run", "--json").json
    assert (hit["id"], hit["text"]) == (memory.id, memory.text)
    shown = cli("search", "--explain", "--", "--dry-run").out
    assert "words +" in shown
    assert "★★★☆☆" in shown
    assert "\x1b" not in shown
    assert cli("search", "zebra", "--json").json == []


def test_context_prints_a_block_or_nothing(cli, store):
    memory = store.add("The otter eats fish")
    assert cli("context", "otter", "--json").json["ids"] == [memory.id]
    assert cli("context", "zebra").out == ""


def test_related_says_what_is_shared(cli, store):
    memory = store.add("The importer calls parseRow")
    store.add("We moved parseRow")
    assert "shares parseRow" in cli("related", memory.short_id).out


def test_index_says_when_there_is_no_model(cli, store):
    store.add("One")
    assert "by keywords over 1 memory" in cli("index").out


def test_epochs_are_set_listed_and_filter(cli):
    cli("add", "A leak", "--at", "2025-03-05")
    cli("add", "Another leak", "--at", "2025-06-05")
    cli("epoch", "set", "sprint 1", "--since", "2025-03-01", "--until", "2025-03-15")
    assert [epoch["name"] for epoch in cli("epoch", "list", "--json").json] == ["sprint 1"]
    hits = cli("search", "leak", "--epoch", "sprint 1", "--json").json
    assert [hit["text"] for hit in hits] == ["A leak"]
