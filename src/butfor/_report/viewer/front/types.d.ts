// What the Python side sends, and what the modules hand each other. All text is ready to show.

type Status = "found" | "none_found" | "nothing_to_explain" | "failed";
/** Some text and its mark: "", "name", "before" or "after". */
type Piece = [text: string, mark: string];
type Fact = [name: string, value: string];

/** `api/contents`. Each screen reads its own key, and offers no tab where that is absent. */
interface Contents {
  runs?: string[];
}

/** `overview.py` */
interface Overview {
  counts: string;
  about: Fact[];
  notes: string[];
  statuses: Chart;
  charts: Chart[];
  settings: Fact[][];
  findings?: [text: string, isAlarm: boolean][];
  /** The words of a button that downloads the run's own page. */
  document?: string;
}

interface Chart {
  key: string;
  title: string;
  caption: string;
  /** Which way is worse. */
  reading: string;
  /** Whether no case is in two bars, so that choosing two means either. */
  exclusive: boolean;
  bars: Bar[];
  omitted: number;
}

interface Bar {
  key: string;
  name: string;
  /** What the bar is called as a filter. */
  label: string;
  figure: string;
  detail: string;
  length: number;
  interval: [number, number] | null;
  /** One bit for each case, in Base64. */
  members: string;
}

/** While the server reads, the overview covers only the first cases, and `parts` grows. */
interface RunState {
  total: number;
  covered: number;
  parts: number;
  overview: Overview;
}

/** `entries.py` */
type Entry = [
  id: string,
  words: string,
  status: Status,
  named: boolean,
  input: string,
  columns: string,
  advice: string,
];

/** `cases.py` */
interface Brief {
  number: number;
  title: string;
  status: Status;
  statusText: string;
  standing: string;
  excerpt: string;
  line: Piece[];
  others: number;
}

interface Case extends Brief {
  headline: string;
  why: string;
  about: Fact[];
  scale: Scale | null;
  score: Score | null;
  answers: Answer[];
  miss: Answer | null;
  claims: string[];
  reasons: Fact[];
  notes: string[];
  values: [label: string, now: string, options: string[]][];
  /** An SVG image. */
  drawing?: string;
  texts: [role: string, pieces: Piece[]][];
  reasoning: string;
  samples: Samples | null;
}

interface Answer {
  instruction: Piece[];
  effect: string;
  remarks: string[];
  score: Score | null;
  edit: { before: Piece[]; after: Piece[]; whole: string } | null;
  reasoning: string;
  samples: Samples | null;
}

/** Positions run from 0 to 1. */
interface Scale {
  caption: string;
  low: string;
  high: string;
  goal: [number, number] | null;
}

interface Score {
  at: number;
  text: string;
}

interface Samples {
  caption: string;
  bins: number[];
  low: string;
  high: string;
  outputs: [score: string, text: string][];
}

interface Filter {
  label: string;
  /** Filters of one family widen each other. All others narrow. */
  family: string;
  has(position: number): boolean;
}

/** Where the data comes from. A path is that of a route, less "api/". */
interface Source {
  get<T>(path: string, signal?: AbortSignal): Promise<T>;
  briefs(run: number, numbers: number[], signal?: AbortSignal): Promise<Brief[]>;
}

/** An address such as `#/runs/1?q=rent`. */
interface Route {
  path: string[];
  query: URLSearchParams;
}

interface Context {
  route: Route;
  source: Source;
  contents: Contents;
  /** Aborted when the reader leaves the screen. */
  signal: AbortSignal;
  /** Show the screen again. */
  refresh(): void;
}

interface Shown {
  /** The window's title. */
  title: string;
  /** It holds one `h1`, which gets the focus. */
  node: HTMLElement;
}

interface AppScreen {
  /** The first part of its addresses. */
  name: string;
  tabs(contents: Contents): { label: string; path: (string | number)[] }[];
  show(context: Context): Promise<Shown>;
}
