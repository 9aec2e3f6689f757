"""How one turn of a conversation is written as one memory, and how sessions hand over."""

HANDOFF_TAG = "handoff"
# An error or task with one of these tags is no longer open.
CLOSED_TAGS = ("resolved", "fixed", "done", "closed")

_USER, _ASSISTANT = "User: ", "Assistant: "


def join_exchange(prompt: str, reply: str) -> str:
    sides = ((_USER, prompt), (_ASSISTANT, reply))
    return "\n\n".join(label + text for label, text in sides if text)


def split_exchange(text: str) -> tuple[str, str]:
    """The prompt and the reply. Text in another shape is all prompt."""
    prompt, _, reply = f"\n\n{text}".partition(f"\n\n{_ASSISTANT}")
    return prompt.strip().removeprefix(_USER), reply.strip()
