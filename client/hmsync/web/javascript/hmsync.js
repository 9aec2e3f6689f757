// A client for `hmsync serve`, for Node and browsers. hmsync.d.ts has its types.

export class HmsyncError extends Error {
  constructor(status, { code, message, next_step, field = null }, options) {
    super(`${message} ${next_step}`, options);
    this.name = "HmsyncError";
    this.status = status;
    this.code = code;
    this.field = field;
  }
}

export class Client {
  #url;
  #token;
  #timeout;
  #audience = null;

  constructor(url, token, { timeout = 60_000 } = {}) {
    this.#url = String(url).replace(/\/+$/, "");
    this.#token = token;
    this.#timeout = timeout;
  }

  forUser(user, { namespace = "" } = {}) {
    if (this.#audience) throw new TypeError("This client is already confined to a user.");
    // Without this, a missing name would reach the owner's memory.
    if (typeof user !== "string" || !user) throw new TypeError("The user's name must be text.");
    const confined = new Client(this.#url, this.#token, { timeout: this.#timeout });
    confined.#audience = { user, namespace };
    return confined;
  }

  add = (text, options) => this.#send("POST", "/memories", { ...options, text });
  addMany = (memories) => this.#send("POST", "/batch", { memories });
  list = (options) => this.#send("GET", "/memories", options);
  get = (id) => this.#send("GET", at("memories", id));
  edit = (id, options) => this.#send("PATCH", at("memories", id), options);
  forget = (id, options) => this.#send("DELETE", at("memories", id), options);
  restore = (id) => this.#send("POST", `${at("memories", id)}/restore`);
  reopenConflict = (id, options) => this.#send("POST", `${at("memories", id)}/reopen`, options);
  history = (id) => this.#send("GET", `${at("memories", id)}/history`);
  writers = (id) => this.#send("GET", `${at("memories", id)}/writers`);
  tree = (id, options) => this.#send("GET", `${at("memories", id)}/tree`, options);
  derived = (id) => this.#send("GET", `${at("memories", id)}/derived`);
  related = (id, options) => this.#send("GET", `${at("memories", id)}/related`, options);
  entities = (id) => this.#send("GET", `${at("memories", id)}/entities`);
  retentionCurve = (id, options) => this.#send("GET", `${at("memories", id)}/retention`, options);

  search = (query, options) => this.#send("POST", "/search", { ...options, query });
  context = (prompt, options) =>
    this.#send("POST", "/context", { ...options, prompt }).then(textOf);
  brief = (options) => this.#send("GET", "/brief", options).then(textOf);

  sessions = (options) => this.#send("GET", "/sessions", options);
  session = (id) => this.#send("GET", at("sessions", id));
  why = (file, options) => this.#send("GET", "/why", { ...options, file });
  shown = (options) => this.#send("GET", "/shown", options);
  mark = (id, verdict) => this.#send("POST", `${at("memories", id)}/mark`, { verdict });

  unconfirmed = (options) => this.#send("GET", "/unconfirmed", options);
  confirm = (id, options) => this.#send("POST", `${at("memories", id)}/confirm`, options);
  reject = (id, options) => this.#send("POST", `${at("memories", id)}/reject`, options);

  proposals = (options) => this.#send("GET", "/proposals", options);
  acceptProposal = (id, options) => this.#send("POST", `${at("proposals", id)}/accept`, options);
  rejectProposal = (id) => this.#send("POST", `${at("proposals", id)}/reject`);

  sleep = (options) => this.#send("POST", "/sleep", options);
  wakeSummary = (options) => this.#send("GET", "/wake-summary", options);
  undo = (id) => this.#send("POST", `${at("changes", id)}/undo`);
  doubts = (options) => this.#send("GET", "/doubts", options);
  settle = (id, replace, options) =>
    this.#send("POST", `${at("doubts", id)}/settle`, { ...options, replace });
  reopenDoubt = (id) => this.#send("POST", `${at("doubts", id)}/reopen`);
  marker = () => this.#send("GET", "/changes/marker").then((answer) => answer.marker);
  stats = () => this.#send("GET", "/stats");

  import = (text, options) => this.#send("POST", "/import", { ...options, text });
  exportUser = (user, options) =>
    this.#send("GET", "/users/export", { ...options, user }).then(textOf);
  users = () => this.#send("GET", "/users");
  purgeUser = (user, options) => this.#send("DELETE", "/users", { ...options, user });

  syncStatus = () => this.#send("GET", "/sync");
  sync = () => this.#send("POST", "/sync");
  devices = (options) => this.#send("GET", "/devices", options);
  members = (options) => this.#send("GET", "/members", options);
  spaceLog = (space, options) => this.#send("GET", "/log", { ...options, space });

  async #send(method, path, fields = {}) {
    const hasBody = method === "POST" || method === "PATCH";
    const query = queryString(this.#audience ?? {}, hasBody ? {} : fields);
    const request = {
      method,
      headers: { Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" },
      body: hasBody ? JSON.stringify(fields) : undefined,
      signal: AbortSignal.timeout(this.#timeout),
    };
    let response;
    let answer;
    try {
      response = await fetch(`${this.#url}/v1${path}?${query}`, request);
      answer = await response.json();
    } catch (cause) {
      throw unusable(this.#url, response, cause);
    }
    if (response.ok) return answer;
    if (!answer?.error?.code) throw unusable(this.#url, response);
    throw new HmsyncError(response.status, answer.error);
  }
}

const at = (collection, id) => `/${collection}/${encodeURIComponent(id)}`;
const textOf = (answer) => answer.text;

function queryString(...groups) {
  const query = new URLSearchParams();
  for (const [name, values] of groups.flatMap(Object.entries)) {
    for (const value of [values ?? []].flat()) {
      query.append(name, value instanceof Date ? value.toISOString() : value);
    }
  }
  return query;
}

function unusable(url, response, cause) {
  const message = response
    ? `${url} answered with HTTP ${response.status}, but not as hmsync does.`
    : `No answer came from ${url}.`;
  const failure = { code: "server_failed", message, next_step: "Check that hmsync runs there." };
  return new HmsyncError(response?.status ?? 0, failure, { cause });
}
