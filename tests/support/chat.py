"""A chat model that follows a script, in place of a paid one."""

import itertools
import os

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

# Whatever the developer's shell says, no test sends a trace.
for _name in ("LANGSMITH", "LANGCHAIN"):
    os.environ[f"{_name}_TRACING"] = os.environ[f"{_name}_TRACING_V2"] = "false"

_call_numbers = itertools.count()


class ScriptedModel(BaseChatModel):
    """Gives each of `script` in turn, or raises it, and then says "Noted." for ever."""

    script: list = Field(default_factory=list)
    seen: list = Field(default_factory=list)
    offered: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        self.offered = list(tools)
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        self.seen.append(messages)
        answer = self.script.pop(0) if self.script else "Noted."
        if isinstance(answer, Exception):
            raise answer
        message = AIMessage(answer) if isinstance(answer, str) else answer
        return ChatResult(generations=[ChatGeneration(message=message)])

    def system_prompt(self, call=-1):
        first = self.seen[call][0]
        return first.text if first.type == "system" else ""


def calling(tool, **arguments):
    call = {"name": tool, "args": arguments, "id": f"call-{next(_call_numbers)}"}
    return AIMessage("", tool_calls=[call])


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


def tool_answers(result):
    return [message for message in result["messages"] if message.type == "tool"]
