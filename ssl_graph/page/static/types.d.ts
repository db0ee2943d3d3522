// The page's state, and what the server sends.

interface Row {
  id: string;
  title: string;
  check: string;
  label: string | null;
  /** The split class that its label names, while it is in neither half. */
  split?: string | null;
  givers: string[];
  opinions: Record<string, string>;
  likely: [string, number][];
  classes: string[];
  /** The columns of predictions.csv, from `label` to `source`. */
  predicted?: Record<string, string | number> | null;
  likelier?: string;
  doubt?: string;
  is_disputed: boolean;
  is_guest?: boolean;
  text?: string;
  /** Where a rule matches the text. */
  marks?: [number, number][];
  media?: "image" | "audio";
  cells?: [string, string][];
  reason?: string;
  neighbors?: Row[];
}

interface Point {
  labels: number;
  accuracy: number;
  low: number;
  high: number;
}

interface Assessment extends Omit<Point, "labels"> {
  unit: string;
  obstacle: string | null;
  is_of_test_set: boolean;
  calibrated: boolean;
  reliable: { rows: number; confidence: number } | null;
  warnings: string[];
  words: Record<string, string>;
  basis: string[];
  classes: Record<string, Record<string, number | null>>;
  confused: { class: string; taken_for: string; labels: number }[];
}

interface Server {
  instance: string;
  name: string;
  table: string;
  person: string;
  is_team: boolean;
  control: string;
  takes_phrases: boolean;
  version: number;
  fitted: number;
  learning: boolean;
  asked: string;
  target: string | null;
  embedded: { done: number; total: number } | null;
  problem: string;
  rows: number;
  labeled: number;
  undo: { change: number; what: string } | null;
  redo: { change: number; what: string } | null;
  classes: { name: string; description: string; labeled: number; predicted: number }[];
  /** The labels that are offered, and the answers that stand beside them. */
  choices: string[];
  other_answers: string[];
  counts: Record<string, number>;
  splits: { name: string; halves: string[]; rows: number }[];
  answers_needed: number;
  assessment: Assessment | null;
  history: Point[];
  question: Row | null;
  // After a change.
  note?: string;
  split_of?: Record<string, string>;
  changed_nothing?: boolean;
  labels?: Record<string, string>;
  disputes?: Record<string, Record<string, string>>;
}

interface Team {
  alpha: number | null;
  shared_rows: number;
  disputed_rows: number;
  you: string;
  people: Record<
    string,
    {
      answers: number;
      shared: number;
      agreed: number;
      is_withdrawn?: boolean;
      has_no_opinion?: boolean;
    }
  >;
  addresses: Record<string, string>;
}

interface Voter {
  name: string;
  /** A rule's key. The figures are absent until a fit has seen the voter. */
  rule: string | undefined;
  called: string | undefined;
  coverage: number | undefined;
  conflicts: number | undefined;
  said: string | undefined;
}

interface ShareSection {
  title: string;
  note: string;
  charts: { caption: string; src: string }[];
  tables: { header: string[]; rows: string[][] }[];
}

interface Theme {
  number: number;
  size: number;
  words: string[];
  typical: Row[];
  classes: [string, number][];
  is_covered: boolean;
}

/** By the names that the server's `RowsQuery` has. */
type Filters = Record<string, string>;

/** Where a person was in a list. */
interface Place {
  ids: string[];
  checks: Record<string, unknown>;
  /** The rows that stay even if they no longer pass the filters. */
  guests: string[];
  looked: string;
  selected: string[];
  seen: string[];
  isOpen: boolean;
}

interface Matches {
  rule?: string;
  problem?: string;
  count?: number;
  labels?: [string, number][];
  rows?: Row[];
}

/** A request that changes something. */
interface Change {
  path: string;
  body: Record<string, unknown>;
  what: string;
  typed?: string;
  isRejecting?: boolean;
  /** The field that it came from, and that field's text at the time. */
  draft?: string;
  drafted?: string;
  /** The field that it came from, if that has been emptied for the next name. */
  emptied?: string;
}

interface Choice {
  name: string;
  key?: string;
  isNew?: boolean;
  /** It is a whole label, and not one tag's name. */
  isWhole?: boolean;
}

interface State {
  now: number;
  screen: string;
  server: Server | null;
  loading: { lines: string[]; done: number; total: number } | null;
  trouble: "" | "unreachable" | "refused";
  pending: Change | null;
  waiting: (Change | "undo" | "redo")[];
  said: string;
  alert: string;
  /** When the rows or the choices last changed by themselves, and when an undo last ended. */
  shownAt: number;
  reversedAt: number;
  dialog: { text: string; verb: string; change: Change } | null;
  picker: {
    typed: string;
    /** The text that the offers are for, and when they last changed. */
    offeredFor: string;
    offeredAt: number;
    /** Whether the name that `prompt` asks about was to be rejected. */
    isRejecting: boolean;
    names: string[];
    fresh: string | null;
    problem: string | null;
    prompt: string;
    marked: number;
    /** Whether Review offers every class, although nothing is typed. */
    isOpen: boolean;
  };
  question: Row | null;
  askedBy: string;
  held: Choice | null;
  ticked: Choice[];
  /** Those of earlier questions, in case they come back. */
  ticksOf: Map<string, Choice[]>;
  hasNewKeys: boolean;
  review: {
    /** Null until the screen has been opened. */
    filters: Filters | null;
    offers: { people: [string, number][]; rules: [string, string][]; columns: string[] };
    load: number;
    isLoading: boolean;
    rows: Row[];
    /** The filters that `rows` came from, which lag while others load. */
    shown: Filters;
    total: number;
    more: number;
    at: number;
    anchor: number;
    selected: string[];
    seen: string[];
    /** The rows that the last change took from the list, in their order. */
    gone: string[];
    isOpen: boolean;
    detail: Row | null;
  };
  /** By the address of each list that has been left. */
  places: Map<string, Place>;
  /** The checksums of the rows that have been unticked in a theme. */
  strays: Set<string>;
  themes: { count: number; themes: Theme[] } | null;
  /** 0 leaves it to the server. */
  themeCount: number;
  /** The class whose halves are being named. */
  splitting: string | null;
  drafts: Record<string, string>;
  team: Team | null;
  voters: { voters: Voter[]; helped: string | null; columns: string[] } | null;
  rule: { label: string; how: string; text: string; column: string; found: Matches | null };
  telling: { id: string; name: string; spans: [number, number][] } | null;
  player: { id: string; isPlaying: boolean; share: number };
  broken: Record<string, string>;
  shares: ShareSection[] | null;
  downloading: string[];
  /** For page.js to carry out, once the state is drawn. */
  effects: Happening[];
}

// biome-ignore lint/suspicious/noExplicitAny: Each type of event has fields of its own.
type Happening = { type: string } & Record<string, any>;
type Handlers = Record<string, (s: State, event: Happening) => unknown>;
