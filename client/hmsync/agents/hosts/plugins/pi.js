const FILE_TOOLS = new Set(["read", "edit", "write"]);
const SHELLS = new Set(["bash", "powershell"]);

export default function (pi) {
  let briefing = "";
  const send = ({ cwd, sessionManager }, hook_event_name, fields) =>
    hook("pi", {
      session_id: sessionManager.getSessionId(),
      session_title: sessionManager.getSessionName?.(),
      transcript_path: sessionManager.getSessionFile?.(),
      hook_event_name,
      cwd,
      ...fields,
    });

  pi.on("session_start", async (_, context) => {
    // `pi --continue` gives "startup" as its reason, so look for an earlier briefing instead.
    const entries = context.sessionManager.getBranch?.() ?? [];
    const isBriefed = entries.some(({ customType }) => customType === "hmsync");
    briefing = await send(context, "SessionStart", { source: isBriefed ? "resume" : "startup" });
  });
  pi.on("session_compact", async ({ compactionEntry }, context) => {
    await send(context, "PreCompact");
    await send(context, "PostCompact", { compact_summary: compactionEntry?.summary });
    briefing = await send(context, "SessionStart", { source: "compact" });
  });
  pi.on("before_agent_start", async ({ prompt }, context) => {
    const content = joined(briefing, await send(context, "UserPromptSubmit", { prompt }));
    briefing = "";
    if (content) return { message: { customType: "hmsync", content, display: false } };
  });
  pi.on("tool_result", async ({ toolName, input, content, structuredContent, isError }, context) => {
    if (!(isError ? SHELLS : FILE_TOOLS).has(toolName)) return;
    const call = { tool_name: toolName, tool_input: input };
    const text = await (isError
      ? send(context, "PostToolUseFailure", { ...call, error: textOf(content) })
      : send(context, "PostToolUse", call));
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });
  pi.on("agent_end", async ({ messages }, context) => {
    const reply = messages.findLast(({ role }) => role === "assistant");
    await send(context, "Stop", { last_assistant_message: textOf(reply?.content ?? []) });
  });
  pi.on("session_shutdown", async (_, context) => {
    await send(context, "SessionEnd");
  });
}
