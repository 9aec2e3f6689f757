export default function (pi) {
  let briefing = "";
  const send = ({ cwd, sessionManager }, hook_event_name, fields) =>
    hook("pi", { session_id: sessionManager.getSessionId(), hook_event_name, cwd, ...fields });

  pi.on("session_start", async (_, context) => {
    briefing = await send(context, "SessionStart");
  });
  pi.on("session_compact", async (_, context) => {
    await send(context, "PreCompact");
    briefing = await send(context, "SessionStart", { source: "compact" });
  });
  pi.on("before_agent_start", async ({ prompt }, context) => {
    const recalled = await send(context, "UserPromptSubmit", { prompt });
    const content = [briefing, recalled].filter(Boolean).join("\n");
    briefing = "";
    if (content) return { message: { customType: "hmsync", content, display: false } };
  });
  pi.on("agent_end", async ({ messages }, context) => {
    const reply = messages.findLast(({ role }) => role === "assistant");
    await send(context, "Stop", { last_assistant_message: textOf(reply?.content ?? []) });
  });
  pi.on("session_shutdown", async (_, context) => {
    await send(context, "SessionEnd");
  });
}
