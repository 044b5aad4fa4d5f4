// What the adapter, the editor and the page say to each other, beyond the Debug Adapter Protocol.

/** package.json describes those that users write. */
interface LaunchArguments {
  program: string;
  args?: string[];
  cwd?: string;
  env?: Record<string, string>;
  check?: boolean;
  explore?: boolean;
  seed?: number;
  options?: string[];
  nvccFlags?: string[];
  gdbCommands?: string[];
  stopOnEntry?: boolean;
  noDebug?: boolean;
  /** Paths of programs; each is looked for if it is missing or empty. */
  warpstep?: string;
  gdb?: string;
  nvcc?: string;
  python?: string;
  workspace?: string;
}

interface AttachArguments extends Partial<LaunchArguments> {
  port: number;
  host?: string;
}

interface CompilerError extends Place {
  message: string;
}

/** The adapter's own events. */
interface AdapterEvents {
  /** The program has stopped, or a value has been changed. */
  "warpstep/changed": StateView;
  "warpstep/report": { report: Report; cwd: string };
  "warpstep/built": { errors: CompilerError[] };
}

type Answer<T> = { value: T } | { error: string };

type ToPage =
  | { kind: "idle"; text: string }
  | { kind: "note"; text: string; isError: boolean }
  | {
      kind: "stopped";
      warp: Answer<WarpView | null>;
      explanation: string;
      arrayExpression: string;
      array: Answer<ArrayView> | null;
    };

type FromPage =
  | { kind: "ready" }
  | { kind: "focus"; choice: string }
  | { kind: "watch"; expressions: string[] }
  | { kind: "array"; expression: string; first: number }
  | { kind: "origin"; expression: string; choice?: string }
  | { kind: "otherAccess" }
  | { kind: "open"; place: Place };
