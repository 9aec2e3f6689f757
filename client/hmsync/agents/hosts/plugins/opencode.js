/** What both generations of OpenCode's plugin interface drive. */
function memory(cwd) {
  const sessions = new Map();
  const send = (session_id, hook_event_name, fields) =>
    hook("opencode", { session_id, hook_event_name, cwd, ...fields });

  return {
    async prompted(id, prompt) {
      if (!sessions.has(id)) sessions.set(id, { context: [await send(id, "SessionStart")] });
      sessions.get(id).context.push(await send(id, "UserPromptSubmit", { prompt }));
    },
    context: (id) => (sessions.get(id)?.context ?? []).filter(Boolean),
    replied(id, text) {
      if (sessions.has(id)) sessions.get(id).reply = text;
    },
    async finished(id) {
      const last_assistant_message = sessions.get(id)?.reply;
      if (!last_assistant_message) return;
      sessions.get(id).reply = "";
      await send(id, "Stop", { last_assistant_message });
    },
    async compacted(id) {
      if (!sessions.has(id)) return;
      await send(id, "PreCompact");
      sessions.set(id, { context: [await send(id, "SessionStart", { source: "compact" })] });
    },
  };
}

export default {
  id: "hmsync",

  // OpenCode 1
  async server({ directory }) {
    const hmsync = memory(directory);
    return {
      "chat.message": ({ sessionID }, { parts }) => hmsync.prompted(sessionID, textOf(parts)),
      "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
        system.push(...hmsync.context(sessionID));
      },
      "experimental.text.complete": async ({ sessionID }, { text }) =>
        hmsync.replied(sessionID, text),
      async event({ event }) {
        if (event.type === "session.idle") await hmsync.finished(event.properties.sessionID);
        if (event.type === "session.compacted") await hmsync.compacted(event.properties.sessionID);
      },
    };
  },

  // OpenCode 2. Late releases of 1 call this too, without `session`.
  async setup({ session, event, location }) {
    if (!session?.hook) return;
    const hmsync = memory(location.directory);
    await session.hook("prompt", ({ sessionID, prompt }) => hmsync.prompted(sessionID, prompt.text));
    await session.hook("context", ({ sessionID, system }) => {
      system.push(...hmsync.context(sessionID).map((text) => ({ type: "text", text })));
    });
    const unloaded = new AbortController();
    const follow = async () => {
      for await (const { type, data } of event.subscribe({ signal: unloaded.signal })) {
        if (type === "session.text.ended") hmsync.replied(data.sessionID, data.text);
        if (type === "session.execution.succeeded") await hmsync.finished(data.sessionID);
        if (type === "session.compaction.ended") await hmsync.compacted(data.sessionID);
      }
    };
    follow().catch((error) => unloaded.signal.aborted || console.error("hmsync:", error));
    return () => unloaded.abort();
  },
};
