// What `_web/table/` sends, and what the what-if's modules hand each other.

type Cell = number | string | boolean | null;
type Cells = Record<string, Cell>;

interface Contents {
  table?: TableContents;
}

interface TableContents {
  people: number;
  about: Fact[];
  prefer: string;
  preferences: [name: string, label: string, meaning: string][];
  /** Whether the target is whichever class a row does not get. */
  opposite: boolean;
}

/** A POST to the server, or a message to a notebook's kernel. */
type Ask = <T>(path: string, body: unknown, signal?: AbortSignal) => Promise<T>;

interface Standing {
  accepted: boolean;
  verdict: string;
  measure: string;
  aim: string;
  scale: Scale;
  /** The scores at the two ends of the scale. */
  ends: [number, number];
  score: Score;
}

interface PeoplePage {
  people: { number: number; title: string; names: string; standing: Standing | null }[];
  matches: number;
  next: number | null;
}

interface Person {
  title: string;
  names: string;
  id: string | null;
  row: Cells;
  /** By column of the form, where a one-hot group is one. */
  values: Cells;
  columns: Column[];
  score: Score | null;
}

/** `form.py` */
type Column = NumberColumn | (ColumnBase & { kind: "category" | "carried" });

interface ColumnBase {
  name: string;
  label: string;
  /** The server's own rules for it, in words. */
  rule: string;
  free: boolean;
  derived: boolean;
  /** Derived, and with no need of a value of its own. */
  computed: boolean;
  cost: number;
  missing: boolean;
  /** A category's values, or a number's special codes. */
  levels: { value: Cell; label: string; open: boolean }[];
}

interface NumberColumn extends ColumnBase {
  kind: "number";
  low: number;
  high: number;
  unit: number;
  multiple: number;
  prefix: string;
  suffix: string;
  commas: boolean;
  /** 100 for a share that is shown as a percentage. */
  times: number;
}

interface Curve {
  scores: number[];
  accepted: boolean[];
}

interface Scored {
  row: Cells;
  values: Cells;
  score: number;
  notes: string[];
  curves: Record<string, Curve>;
  words: Standing;
}

/** A line of a results file, with its words. */
interface Explained {
  status: Status;
  counterfactuals: { changes: { feature: Cell; after: Cell; derived: boolean }[] }[];
  proof?: { kind: string };
  words: { case: Case; letter: Letter | { fault: string } };
}

type LetterNode = string | [tag: string, attributes: Record<string, string>, LetterNode[]];

interface Letter {
  text: string;
  ending: string;
  nodes: LetterNode[];
  style: string;
  warnings: string[];
}

interface Relaxation {
  rule: string;
  column: string | null;
  standing: boolean;
  text: string;
  verdict: "enough" | "impossible" | "not_found" | "not_tried";
  words: Piece[] | null;
}

/** What one person can do with one column. */
interface ColumnLimits {
  fixed?: boolean;
  way?: "only_increase" | "only_decrease";
  low?: number;
  high?: number;
  allowed?: Cell[];
  harder?: number;
}

/** All that the reader has set. It goes into the address. */
interface Settings {
  changes: Cells;
  limits: Record<string, ColumnLimits>;
  most?: number;
  prefer?: string;
  id?: string;
}
