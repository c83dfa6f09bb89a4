// What `_web/text/` sends.

interface Contents {
  text?: TextContents;
}

interface TextContents {
  kind: "prompt" | "decision";
  inputs: number;
  about: Fact[];
  notes: string[];
  /** Whether a model may cost money. */
  asksFirst: boolean;
  units: string[];
  labels: string[];
  target: string;
  /** What happens to a part that is switched off. */
  hiding: string;
  /** What the model reads around every input. */
  frame: [role: string, text: string][];
  mostSamples: number;
  answers: [usual: number, most: number];
  outputs: [usual: number, most: number];
}

interface ListedInput {
  id: string;
  title: string;
  excerpt: string;
  status: string | null;
  statusText: string | null;
}

interface InputList {
  total: number;
  inputs: ListedInput[];
  searched: ListedInput[];
}

interface InputOutline {
  id: string;
  title: string;
  input: unknown;
  unit: string;
  passages: Passage[];
  search: string | null;
}

interface Passage {
  label: string;
  text: string | null;
  stretches: { part: number | null; pieces: Piece[] }[];
}

interface Amount {
  samples: number;
  input_tokens: number;
  output_tokens: number;
}

interface CostEstimate {
  most: Amount;
  likely: Amount | null;
  notes: string[];
}

type JobAction = "search" | "trial";

interface Job {
  id: string;
  action: JobAction;
  input: string;
  state: "waiting" | "running" | "done" | "failed" | "cancelled";
  most_samples: number;
  spent: { samples: number; requests: number; tokens: number; seconds: number };
  error: string | null;
}

/** `comparisons.py`: an input alone, or before and after an edit. */
interface BeforeAndAfter {
  sides: TriedSide[];
  scale: Scale | null;
  notes: string[];
}

interface TriedSide {
  lead: string;
  verdict: [text: string, tone: string] | null;
  edit: Piece[] | null;
  score: Score | null;
  chances: [label: string, text: string, share: number][];
  reasoning: string | null;
  samples: Samples | null;
  notes: string[];
}

interface Findings {
  case: Case;
  /** For each answer, its input's identifier and its outputs. */
  inputs: string[];
  views: BeforeAndAfter[];
  cached: number;
}
