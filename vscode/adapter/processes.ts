// Starts programs so that none outlives the adapter.
import { ChildProcess, spawn, SpawnOptions } from "child_process";
import * as fs from "fs";
import * as os from "os";
import * as path from "path";

const PATIENCE_MS = 5000;
const living = new Set<Child>();
let isEnding = false;

export function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

export function onPath(name: string): string[] {
  const folders = (process.env.PATH ?? "").split(":").filter((each) => path.isAbsolute(each));
  return folders.map((folder) => path.join(folder, name)).filter(isProgram);
}

/** The words that run a command under `name`, where the system has that. */
export function under(name: string, ...options: string[]): string[] {
  const [program] = onPath(name);
  return program ? [program, ...options] : [];
}

export class Child {
  readonly process: ChildProcess;
  /** Its status, as a shell gives it. */
  readonly ended: Promise<number>;

  /** It gets `lastSignal` to end it, from the kernel if the adapter is killed. */
  constructor(
    words: string[],
    options: SpawnOptions = {},
    private lastSignal = "SIGTERM",
  ) {
    if (isEnding) throw new Error("The session has ended.");
    const [program, ...rest] = [...under("setpriv", `--pdeathsig=${lastSignal}`, "--"), ...words];
    this.process = spawn(program!, rest, { ...options, detached: true });
    living.add(this);
    this.ended = new Promise<number>((resolve) => {
      this.process.on("error", () => resolve(127));
      this.process.on("exit", (code, signal) => {
        const finish = () => resolve(code ?? 128 + (os.constants.signals[signal] ?? 0));
        this.process.on("close", finish);
        // What it has left in the background may hold its pipes open.
        setTimeout(finish, PATIENCE_MS);
      });
    }).finally(() => living.delete(this));
  }

  onOutput(listener: (text: string, stream: "stdout" | "stderr") => void): void {
    for (const stream of ["stdout", "stderr"] as const) {
      this.process[stream].setEncoding("utf8").on("data", (text) => listener(text, stream));
    }
  }

  async stop(): Promise<void> {
    this.signalGroup(this.lastSignal);
    const timer = setTimeout(() => this.signalGroup("SIGKILL"), PATIENCE_MS);
    await this.ended;
    clearTimeout(timer);
  }

  private signalGroup(signal: string): void {
    try {
      if (living.has(this) && this.process.pid) process.kill(-this.process.pid, signal);
    } catch {
      // It has just ended.
    }
  }
}

export async function run(
  words: string[],
  options: SpawnOptions = {},
): Promise<{ status: number; stdout: string; stderr: string }> {
  const child = new Child(words, options);
  const output = { stdout: "", stderr: "" };
  child.process.stdin.end();
  child.onOutput((text, stream) => (output[stream] += text));
  const status = await child.ended;
  return { status, ...output };
}

export async function stopChildren(): Promise<void> {
  isEnding = true;
  await Promise.all([...living].map((child) => child.stop()));
}
