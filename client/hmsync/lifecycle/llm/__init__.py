"""The optional language model. Nothing that it says is used unchecked.

A *provider* is a way to reach one: a *host*'s program (`hosts`), an HTTP API (`endpoints`) or any
command. To *distil* a session is to make one call that writes its title, its handoff and its
*statements*, which are the rules, decisions and lessons that outlast it.

Read `clients.py` first. `advisor` asks sleep's small questions. A session goes from `waiting`
through `session_prompt` to the model, and what comes back goes through `session_answer`.
"""
