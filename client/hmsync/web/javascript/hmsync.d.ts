import type * as api from "./models.js";

export * from "./models.js";

/** A failure that the server reported or, with status 0, that it could not be reached. */
export class HmsyncError extends Error {
  status: number;
  code: string;
  /** The parameter, body field or header at fault. */
  field: string | null;
}

/** Ids may be shortened to a prefix. Times may be words, such as "3d", and come back as ISO 8601 strings. */
export class Client {
  /** `timeout` is in milliseconds. */
  constructor(url: string | URL, token: string, options?: { timeout?: number });

  /** A client that reaches only this end user's memories. */
  forUser(user: string, options?: { namespace?: string }): Client;

  add(text: string, options?: Omit<api.Draft, "text">): Promise<api.Memory>;
  /** All of them or none. */
  addMany(memories: api.Draft[]): Promise<api.Memory[]>;
  list(options?: api.ListQuery): Promise<api.Memory[]>;
  get(id: string): Promise<api.Memory>;
  edit(id: string, changes: api.Changes): Promise<api.Memory>;
  forget(id: string, options?: api.ForgetQuery): Promise<api.Memory>;
  restore(id: string): Promise<api.Memory>;
  reopenConflict(id: string, options?: api.Seen): Promise<api.Memory>;
  history(id: string): Promise<api.Memory[]>;
  writers(id: string): Promise<api.Writing[]>;
  tree(id: string, options?: api.TreeQuery): Promise<api.Tree>;
  derived(id: string): Promise<api.Memory[]>;
  related(id: string, options?: api.RelatedQuery): Promise<api.Hit[]>;
  entities(id: string): Promise<api.NamedEntity[]>;
  retentionCurve(id: string, options?: api.RetentionCurveQuery): Promise<api.RetentionCurve>;

  search(query: string, options?: Omit<api.Search, "query">): Promise<api.Hit[]>;
  /** Text to put before a prompt, or "" when nothing is relevant. */
  context(prompt: string, options?: Omit<api.Prompt, "prompt">): Promise<string>;
  brief(options?: api.BriefQuery): Promise<string>;

  sessions(options?: api.SessionsQuery): Promise<api.SessionSummary[]>;
  session(id: string): Promise<api.SessionDetail>;
  /** Lasting memories about a file, then the exchanges that changed it. */
  why(file: string, options?: Omit<api.WhyQuery, "file">): Promise<api.Memory[]>;
  mark(id: string, verdict: api.Mark["verdict"]): Promise<api.Memory>;

  unconfirmed(options?: api.UnconfirmedQuery): Promise<api.Memory[]>;
  confirm(id: string, options?: api.Seen): Promise<api.Memory>;
  reject(id: string, options?: api.Seen): Promise<api.Memory>;

  sleep(options?: api.Sleep): Promise<api.SleepReport>;
  wakeSummary(options?: api.WakeSummaryQuery): Promise<api.WakeSummary>;
  undo(id: string): Promise<api.Change>;
  doubts(options?: api.DoubtsQuery): Promise<api.Doubt[]>;
  settle(id: string, replace: boolean, options?: Omit<api.Verdict, "replace">): Promise<api.Doubt>;
  reopenDoubt(id: string): Promise<api.Doubt>;
  stats(): Promise<api.Stats>;
  import(text: string, options?: Omit<api.Import, "text">): Promise<api.ImportReport>;

  // A client from `forUser` is refused the rest.
  shown(options?: api.ShownQuery): Promise<api.Shown[]>;
  proposals(options?: api.ProposalsQuery): Promise<api.Proposal[]>;
  acceptProposal(id: string, options?: api.Acceptance): Promise<api.Memory>;
  rejectProposal(id: string): Promise<api.Proposal>;
  exportUser(user: string, options?: { namespace?: string }): Promise<string>;
  users(): Promise<api.User[]>;
  purgeUser(user: string, options?: { namespace?: string }): Promise<api.Purged>;
  /** Differs after anything has been written. */
  marker(): Promise<string>;
  syncStatus(): Promise<api.SyncStatus>;
  sync(): Promise<api.SyncReport>;
  devices(options?: api.DevicesQuery): Promise<api.Device[]>;
  members(options?: api.MembersQuery): Promise<api.Member[]>;
  spaceLog(space: string, options?: Omit<api.SpaceLogQuery, "space">): Promise<api.LogEvent[]>;
}
