const TOOLS = new Set(["read", "edit", "write", "multiedit", "apply_patch", "patch", "bash", "shell"]);

/**
 * What both generations of OpenCode's plugin interface drive.
 *
 * The briefing joins the system prompt, and stays the same until a compaction. Whatever is recalled
 * later joins a prompt or a tool's output, so the provider's cache of earlier messages holds.
 */
function memory(cwd) {
  const sessions = new Map();
  const parents = new Map(); // A subagent is a child session.
  const titles = new Map();
  let queue = Promise.resolve(); // OpenCode does not wait for one event before it sends the next.

  function send(id, hook_event_name, fields) {
    let session_id = id;
    while (parents.has(session_id)) session_id = parents.get(session_id);
    const agent_id = session_id === id ? undefined : id;
    const event = { session_id, agent_id, hook_event_name, cwd };
    if (!agent_id) event.session_title = titles.get(id);
    return (queue = queue.then(() => hook("opencode", { ...event, ...fields })));
  }

  async function ended(id) {
    if (sessions.delete(id) && !parents.has(id)) await send(id, "SessionEnd");
  }

  return {
    described({ id, parentID, title }) {
      if (parentID) parents.set(id, parentID);
      if (title && !title.startsWith("New session - ")) titles.set(id, title);
    },
    async prompted(id, prompt) {
      const start = parents.has(id) ? "SubagentStart" : "SessionStart";
      if (!sessions.has(id)) sessions.set(id, { briefing: await send(id, start) });
      return parents.has(id) ? "" : send(id, "UserPromptSubmit", { prompt });
    },
    briefing: (id) => sessions.get(id)?.briefing,
    async used(id, tool_name, tool_input, tool_response) {
      if (!TOOLS.has(tool_name)) return "";
      return send(id, "PostToolUse", { tool_name, tool_input, tool_response });
    },
    wrote(id, text) {
      const session = sessions.get(id);
      if (session) session[session.isCompacting ? "summary" : "reply"] = text;
    },
    async finished(id) {
      const session = sessions.get(id);
      if (!session || parents.has(id)) return;
      const last_assistant_message = session.reply;
      Object.assign(session, { reply: "", isCompacting: false });
      if (last_assistant_message) await send(id, "Stop", { last_assistant_message });
    },
    compacting(id) {
      if (sessions.has(id)) sessions.get(id).isCompacting = true;
    },
    async compacted(id) {
      const session = sessions.get(id);
      if (!session || parents.has(id)) return;
      session.isCompacting = false;
      send(id, "PreCompact");
      send(id, "PostCompact", { compact_summary: session.summary });
      session.briefing = await send(id, "SessionStart", { source: "compact" });
    },
    ended,
    endAll: () => Promise.all([...sessions.keys()].map(ended)),
  };
}

export default {
  id: "hmsync",

  // OpenCode 1
  async server({ directory }) {
    const hmsync = memory(directory);
    return {
      async "chat.message"({ sessionID }, { parts }) {
        const text = await hmsync.prompted(sessionID, textOf(parts));
        if (!text) return;
        const { id, messageID } = parts.at(-1); // Parts are kept in the order of their ids.
        parts.push({ id: `${id}m`, sessionID, messageID, type: "text", text, synthetic: true });
      },
      // Some model servers refuse a second system message.
      async "experimental.chat.system.transform"({ sessionID }, { system }) {
        const briefing = hmsync.briefing(sessionID);
        if (briefing) system.push(joined(system.pop(), briefing));
      },
      async "tool.execute.after"({ sessionID, tool, args }, result) {
        const response = { output: result.output, exit_code: result.metadata?.exit };
        const context = await hmsync.used(sessionID, tool, args, response);
        if (context) result.output = joined(result.output, context);
      },
      "experimental.text.complete": async ({ sessionID }, { text }) => hmsync.wrote(sessionID, text),
      "experimental.session.compacting": async ({ sessionID }) => hmsync.compacting(sessionID),
      async event({ event: { type, properties } }) {
        if (["session.created", "session.updated"].includes(type)) hmsync.described(properties.info);
        if (type === "session.idle") await hmsync.finished(properties.sessionID);
        if (type === "session.compacted") await hmsync.compacted(properties.sessionID);
        if (type === "session.deleted") await hmsync.ended(properties.info.id);
      },
      dispose: hmsync.endAll,
    };
  },

  // OpenCode 2. Late releases of 1 call this too, without `session`.
  async setup({ session, tool, event, location }) {
    if (!session?.hook) return;
    const hmsync = memory(location.directory);
    await session.hook("prompt", async ({ sessionID, prompt }) => {
      const { parentID, title } = (await session.get?.({ sessionID })) ?? {};
      hmsync.described({ id: sessionID, parentID, title });
      prompt.text = joined(prompt.text, await hmsync.prompted(sessionID, prompt.text));
    });
    await session.hook("context", ({ sessionID, system }) => {
      const briefing = hmsync.briefing(sessionID);
      if (!briefing) return;
      const last = system.pop();
      system.push({ ...last, type: "text", text: joined(last?.text, briefing) });
    });
    await tool?.hook("execute.after", async (call) => {
      if (call.status !== "completed") return;
      const { content = [], metadata } = call.result;
      const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
      const response = { output: textOf(parts), exit_code: metadata?.exit };
      const text = await hmsync.used(call.sessionID, call.tool, call.input, response);
      // Giving content to a result that has none could hide its `output` from the model.
      if (!text || !parts.length) return;
      call.result = { ...call.result, content: [...parts, { type: "text", text }] };
    });
    const unloaded = new AbortController();
    const follow = async () => {
      for await (const { type, data } of event.subscribe({ signal: unloaded.signal })) {
        if (type === "session.text.ended") hmsync.wrote(data.sessionID, data.text);
        if (type === "session.execution.succeeded") await hmsync.finished(data.sessionID);
        if (type === "session.compaction.ended") await hmsync.compacted(data.sessionID);
      }
    };
    follow().catch((error) => unloaded.signal.aborted || console.error("hmsync:", error));
    return () => {
      unloaded.abort();
      return hmsync.endAll();
    };
  },
};
