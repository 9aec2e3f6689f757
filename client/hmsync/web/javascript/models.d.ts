// Generated from the OpenAPI description by `python -m tests.support.typescript`.

export interface Acceptance {
  text?: string | null;
  target_version?: string | null;
}

export interface Batch {
  memories: Draft[];
}

export interface BriefQuery {
  project?: string | null;
  branch?: string | null;
  budget?: number;
}

export interface Change {
  id: string;
  action: "archived" | "described" | "ended" | "extracted" | "forgotten" | "merged" | "noticed" | "promoted" | "superseded";
  memory: string;
  title: string;
  other: string | null;
  reason: string;
  undone: boolean;
}

export interface Changes {
  text?: string;
  kind?: string;
  title?: string | null;
  importance?: number;
  pinned?: boolean;
  tags?: string[] | null;
  project?: string | null;
  session?: string | null;
  speaker?: string | null;
  source?: string | null;
  at?: string | Date;
  valid_until?: string | Date | null;
  parent?: string | null;
  links?: string[] | null;
  meta?: Record<string, unknown> | null;
  version?: string | null;
}

export interface CurvePoint {
  at: string;
  retention: number;
}

export interface Device {
  id: string;
  name: string;
  member: string;
  this: boolean;
}

export interface DevicesQuery {
  space?: string;
}

export interface Doubt {
  id: string;
  old: string;
  old_text: string;
  new: string;
  new_text: string;
  reason: string;
}

export interface DoubtsQuery {
  limit?: number;
}

export interface Draft {
  text: string;
  kind?: string;
  title?: string | null;
  importance?: number | null;
  pinned?: boolean;
  tags?: string[];
  project?: string | null;
  session?: string | null;
  speaker?: string | null;
  source?: string | null;
  at?: string | Date | null;
  valid_until?: string | Date | null;
  parent?: string | null;
  links?: string[];
  derived_from?: string[];
  meta?: Record<string, unknown>;
  replaces?: string | null;
  key?: string | null;
  space?: string | null;
}

export interface ErrorBody {
  error: Failure;
}

export interface Failure {
  code: string;
  message: string;
  next_step: string;
  field: string | null;
}

export interface ForgetQuery {
  purge?: boolean;
  version?: string | null;
}

export interface Hit {
  memory: Memory;
  score: number;
  why: Record<string, number>;
}

export interface Import {
  text: string;
  dry_run?: boolean;
  include_purged?: boolean;
}

export interface ImportReport {
  dry_run: boolean;
  files: Record<string, number>;
  added: number;
  updated: number;
  already_present: number;
  retired: number;
  redacted: number;
  skipped: SkipCount[];
  failed: number;
  problems: Notice[];
  warnings: Notice[];
}

export interface ListQuery {
  space?: string | null;
  project?: string | null;
  session?: string | null;
  branch?: string | null;
  author?: string | null;
  speaker?: string | null;
  source?: string | null;
  kind?: string | string[] | null;
  tags?: string[];
  layer?: number | number[] | null;
  entity?: string | null;
  epoch?: string | null;
  containing?: string | null;
  duplicate_of?: string | null;
  since?: string | Date | null;
  until?: string | Date | null;
  as_of?: string | Date | null;
  status?: "active" | "any" | "forgotten" | "superseded" | null;
  parent?: string | null;
  pinned?: boolean | null;
  conflict?: boolean | null;
  importance_min?: number | null;
  limit?: number;
  offset?: number;
}

export interface LogEvent {
  at: string | null;
  author: string;
  action: string;
  subject: string;
  detail: string;
  person: string;
  device: string;
  signed_in: string;
}

export interface Mark {
  verdict: "useful" | "wrong" | null;
}

export interface Marker {
  marker: string;
}

export interface Member {
  id: string;
  name: string;
  role: "admin" | "reader" | "writer";
  devices: number;
  you: boolean;
}

export interface MembersQuery {
  space?: string;
}

export interface Memory {
  id: string;
  text: string;
  title: string;
  kind: string;
  layer: number;
  status: "active" | "forgotten" | "superseded";
  conflict: string[];
  importance: number;
  pinned: boolean;
  retention: number;
  tags: string[];
  project: string | null;
  session: string | null;
  speaker: string | null;
  source: string | null;
  author: string | null;
  at: string;
  updated_at: string;
  valid_until: string | null;
  parent: string | null;
  links: string[];
  derived_from: string[];
  meta: Record<string, unknown>;
  space: string;
  superseded_by: string | null;
  edited_by: string[];
  forgotten_by: string | null;
  version: string;
}

export interface NamedEntity {
  name: string;
  kind: "file" | "identifier" | "name" | "tool";
  memories: number;
}

export interface Notice {
  file: string;
  line: number | null;
  cause: string;
}

export interface Prompt {
  prompt: string;
  project?: string | null;
  branch?: string | null;
  budget?: number | null;
  rerank?: boolean;
}

export interface Proposal {
  id: string;
  space: string;
  status: "accepted" | "pending" | "rejected" | "withdrawn";
  action: "add" | "edit" | "forget" | "invalidate" | "replace";
  text: string;
  author: string;
  at: string;
  kind: string | null;
  project: string | null;
  source: string | null;
  quote: string;
  details: Record<string, unknown>;
  target: Memory | null;
  contradicts: Memory[];
  similar: Memory[];
  may_accept: boolean;
  decided_by: string | null;
  memory: string | null;
}

export interface ProposalsQuery {
  space?: string | null;
  status?: "accepted" | "any" | "pending" | "rejected" | "withdrawn";
}

export interface Purged {
  memories: number;
}

export interface RelatedQuery {
  limit?: number;
}

export interface RelayStatus {
  space: string;
  url: string;
  state: "behind" | "in sync" | "not contacted" | "refused" | "unreachable";
  to_send: number;
  to_receive: number;
  set_aside: number;
  set_aside_bytes: number;
  last_contact: string | null;
  clock_skew_seconds: number | null;
  problem: string | null;
  notice: string | null;
  notes: string[];
}

export interface RetentionCurve {
  memory: string;
  retention: number;
  stability_days: number | null;
  archived_at: string | null;
  recalls: number;
  points: CurvePoint[];
}

export interface RetentionCurveQuery {
  days?: number;
}

export interface Search {
  space?: string | null;
  project?: string | null;
  session?: string | null;
  branch?: string | null;
  author?: string | null;
  speaker?: string | null;
  source?: string | null;
  kind?: string | string[] | null;
  tags?: string[];
  layer?: number | number[] | null;
  entity?: string | null;
  epoch?: string | null;
  containing?: string | null;
  duplicate_of?: string | null;
  since?: string | Date | null;
  until?: string | Date | null;
  as_of?: string | Date | null;
  status?: "active" | "any" | "forgotten" | "superseded" | null;
  parent?: string | null;
  pinned?: boolean | null;
  conflict?: boolean | null;
  importance_min?: number | null;
  query: string;
  limit?: number;
  reinforce?: boolean;
  rerank?: boolean;
}

export interface Seen {
  version?: string | null;
}

export interface SessionDetail {
  id: string;
  title: string;
  project: string | null;
  branch: string | null;
  host: string | null;
  started_at: string;
  ended_at: string;
  exchanges: number;
  files: string[];
  handoff: Memory | null;
  memories: Memory[];
}

export interface SessionSummary {
  id: string;
  title: string;
  project: string | null;
  branch: string | null;
  host: string | null;
  started_at: string;
  ended_at: string;
  exchanges: number;
  files: string[];
  handoff: Memory | null;
}

export interface SessionsQuery {
  project?: string | null;
  branch?: string | null;
  since?: string | Date | null;
  until?: string | Date | null;
  limit?: number;
  offset?: number;
}

export interface Shown {
  id: string;
  session: string;
  at: string;
  moment: "failure" | "file" | "prompt" | "start" | "subagent";
  why: string;
  text: string;
  tokens: number;
  mark: "useful" | "wrong" | null;
}

export interface ShownQuery {
  session?: string | null;
}

export interface SkipCount {
  reason: string;
  count: number;
  first_file: string;
}

export interface Sleep {
  mode?: "deep" | "light";
  dry_run?: boolean;
}

export interface SleepReport {
  mode: "deep" | "light";
  dry_run: boolean;
  at: string;
  examined: number;
  counts: Record<string, number>;
  changes: Change[];
  doubts: Doubt[];
  purged: string[];
  reviews_due: number;
  notices: string[];
  unconfirmed: number;
}

export interface SpaceLogQuery {
  space?: string;
  author?: string | null;
  memory?: string | null;
  limit?: number;
}

export interface SpaceStatus {
  name: string;
  id: string | null;
  role: "admin" | "reader" | "writer" | null;
  members: number;
  devices: number;
  pending: number;
  gaps: number;
  held: number;
  unreadable: number;
  read_only: string | null;
  relays: RelayStatus[];
  restorable: number;
  warnings: string[];
  notes: string[];
}

export interface Stats {
  memories: number;
  superseded: number;
  forgotten: number;
  conflicts: number;
  pinned: number;
  by_kind: Record<string, number>;
  by_layer: Record<string, number>;
  by_project: Record<string, number>;
  by_space: Record<string, number>;
  oldest: string | null;
  newest: string | null;
  users: number | null;
  database_bytes: number | null;
}

export interface SyncReport {
  ok: boolean;
  sent: number;
  received: number;
  relays: RelayStatus[];
}

export interface SyncStatus {
  device: string;
  recovery_key_seen: boolean;
  spaces: SpaceStatus[];
}

export interface Text {
  text: string;
}

export interface Tree {
  memory: Memory;
  children: Tree[];
  child_count: number;
}

export interface TreeQuery {
  depth?: number;
}

export interface UnconfirmedQuery {
  project?: string | null;
  limit?: number;
}

export interface User {
  name: string;
  namespace: string;
  memories: number;
}

export interface Verdict {
  replace: boolean;
  old_version?: string | null;
  new_version?: string | null;
}

export interface WakeSummary {
  slept_at: string | null;
  text: string;
  counts: Record<string, number>;
  changes: Change[];
  doubts: Doubt[];
  reviews_due: number;
  notices: string[];
  unconfirmed: number;
}

export interface WakeSummaryQuery {
  since?: string | Date | null;
  limit?: number;
}

export interface WhyQuery {
  file?: string;
  project?: string | null;
  limit?: number;
}

export interface Writing {
  text: string;
  at: string;
  author: string | null;
  device: string | null;
}
