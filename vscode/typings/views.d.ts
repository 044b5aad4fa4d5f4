// What gdbstub/script/warpstep_cuda/views.py answers, and warpstep's JSON report.

type Dim3 = [number, number, number];

interface Place {
  file: string;
  line: number;
}

interface StateView {
  version: number;
  threads: { id: number; name: string }[];
  selected: number;
  isLane: boolean;
  /** Empty unless a signal caused the last stop. */
  signal: string;
  explanation: string;
  report: Report | null;
}

interface Kernel {
  number: string;
  name: string;
  grid: Dim3;
  block: Dim3;
}

/** Threads that do the same at the same place. */
interface ThreadGroup {
  /** "active", "diverged", "exited", or "waiting" and for what. */
  state: string;
  place: Place | null;
}

interface WarpView {
  kernels: Kernel[];
  kernel: Kernel;
  block: Dim3;
  /** The linear index of the thread in focus. */
  thread: number;
  /** The same for all lanes of one warp, and for no other. */
  firstId: number;
  groups: ThreadGroup[];
  /** For each thread of the block, its index in `groups`. */
  threads: number[];
  /** Innermost first. */
  stack: { lanes: number; function: string; place: Place | null; reconvergence: Place | null }[];
  /** A table in text. */
  mbarriers: string;
  columns: { expression: string; values: (string | null)[] }[];
}

interface ArrayView {
  shape: number[];
  /** An expression whose subscripts are the flat indices. */
  pointer: string;
  first: number;
  pageSize: number;
  knowsUnwritten: boolean;
  /** From `first` on; null where nothing has written. */
  values: (string | null)[];
}

interface FindingLocation extends Partial<Place> {
  site: number;
  role: string;
  block?: Dim3;
  thread?: Dim3;
}

interface Finding {
  kind: string;
  message: string;
  fix?: string;
  locations: FindingLocation[];
}

interface Report {
  findings: Finding[];
  cut_short?: string[];
  explorations?: { failure?: { seed: number; reason: string; gdb_command: string } }[];
}
