import { execFile } from "node:child_process";

const HMSYNC = ["hmsync"];

/** Hands one event to `hmsync hook`. Resolves to the context to add, or "" on any failure. */
function hook(host, event) {
  return new Promise((resolve) => {
    const [program, ...words] = HMSYNC;
    const options = { timeout: 10_000, windowsHide: true };
    const child = execFile(program, [...words, "hook", host], options, (error, output) =>
      resolve(error ? "" : output.trim()),
    );
    child.stdin.on("error", () => resolve(""));
    child.stdin.end(JSON.stringify(event));
  });
}

function textOf(parts) {
  const spoken = parts.filter((part) => part.type === "text" && !part.synthetic);
  return spoken.map((part) => part.text).join("\n");
}

function joined(...texts) {
  return texts.filter(Boolean).join("\n\n");
}
