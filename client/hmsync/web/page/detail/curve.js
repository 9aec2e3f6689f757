import { h, svg } from "../dom.js";
import { day, percent, plural } from "../format.js";
import { api } from "../state.js";

const DAYS_AHEAD = 730;
const WIDTH = 400;
const HEIGHT = 80;

export async function curve(memory) {
  if (memory.status !== "active") return null;
  const forecast = await api().retentionCurve(memory.id, { days: DAYS_AHEAD });
  const { points, retention, stability_days, archived_at, recalls } = forecast;
  const used = `Recalled ${plural(recalls, "time")}.`;
  if (stability_days === null) return h("p.caption", `This memory does not fade. ${used}`);
  const archived = archived_at && new Date(archived_at) < Date.now();
  const fate = archived ? "In the archive since" : "If unused, archived on";
  return h(
    "figure.curve",
    h(
      "figcaption.caption",
      h("b", percent(retention)),
      ` now. ${used} `,
      archived_at && `${fate} ${day(archived_at)}.`,
    ),
    plot(points),
    h(
      "div.axis",
      [points[0], points.at(-1)].map((point) =>
        h("span", `${day(point.at)} · ${percent(point.retention)}`),
      ),
    ),
  );
}

function plot(points) {
  const [first, last] = [points[0], points.at(-1)].map((point) => Date.parse(point.at));
  const x = (point) => ((Date.parse(point.at) - first) / (last - first)) * WIDTH;
  const line = `M${points.map((point) => `${x(point)} ${(1 - point.retention) * HEIGHT}`).join("L")}`;
  return svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": "Retention over time",
    },
    svg("path.grid", { d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${WIDTH}`).join("") }),
    svg("path.area", { d: `${line}V${HEIGHT}H0Z` }),
    svg("path.line", { d: line }),
  );
}
