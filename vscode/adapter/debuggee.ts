// The warpstep process, and the user's program under it.
import * as fs from "fs";
import * as os from "os";
import * as path from "path";
import { build } from "./nvcc";
import { Child, under } from "./processes";
import { Tools } from "./tools";

export type Print = (text: string, category?: "stdout" | "stderr" | "important") => void;

const ANNOUNCEMENT = /warpstep: waiting for gdb on (\S+) port (\d+);.*\n/;
/** Numba describes a kernel's variables only with the first two. */
const FOR_PYTHON = { NUMBA_CUDA_DEBUGINFO: "1", NUMBA_OPT: "0", PYTHONUNBUFFERED: "1" };

export function workingFolder(launch: LaunchArguments): string {
  const base = launch.workspace ?? process.cwd();
  return path.resolve(base, launch.cwd ?? launch.workspace ?? path.dirname(launch.program));
}

function isTestFile(file: string): boolean {
  const text = fs.readFileSync(file, "utf8");
  return /^(def test_|class Test)/m.test(text) && !/^if __name__\b/m.test(text);
}

/** The end of warpstep's command line, for which a .cu file is built first. */
export async function targetOf(launch: LaunchArguments, tools: Tools, print: Print) {
  const cwd = workingFolder(launch);
  if (!fs.existsSync(cwd)) throw new Error(`The working folder ${cwd} does not exist.`);
  const workspace = launch.workspace ?? cwd;
  const file = path.resolve(launch.workspace ?? "", launch.program);
  if (!fs.existsSync(file)) throw new Error(`${file} does not exist.`);
  const args = launch.args ?? [];
  switch (path.extname(file)) {
    case ".cu": {
      const flags = launch.nvccFlags ?? [];
      const job = { nvcc: tools.nvcc(), source: file, flags, cwd, workspace };
      return ["--", await build(job, print), ...args];
    }
    case ".py":
      return ["--", tools.python(), ...(isTestFile(file) ? ["-m", "pytest"] : []), file, ...args];
    case ".ptx":
    case ".capture":
      return [file, ...args];
    default:
      return ["--", file, ...args];
  }
}

function verbOf(launch: LaunchArguments): string[] {
  const checks = launch.check ?? true;
  if (launch.explore) return ["explore"];
  const seed = launch.seed === undefined ? [] : ["--seed", String(launch.seed)];
  if (launch.noDebug) return [checks ? "check" : "run", ...seed];
  return ["debug", "--port", "0", ...(checks ? ["--check"] : []), ...seed];
}

export class Debuggee {
  /** Where gdb can connect. Undefined if warpstep ended with nothing to debug. */
  readonly address: Promise<string | undefined>;
  readonly ended: Promise<{ status: number; report?: Report }>;
  private child: Child;

  constructor(launch: LaunchArguments, warpstep: string, target: string[], print: Print) {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "warpstep-ide-"));
    const reportFile = path.join(folder, "report.json");
    const verb = verbOf(launch);
    const reports = verb[0] !== "run" && (verb[0] !== "debug" || verb.includes("--check"));
    const options = [...(reports ? ["--report", reportFile] : []), ...(launch.options ?? [])];
    // On a pipe, the program's printf would show nothing until it ended.
    const buffering = verb[0] === "debug" ? under("stdbuf", "-oL") : [];
    this.child = new Child([...buffering, warpstep, ...verb, ...options, ...target], {
      cwd: workingFolder(launch),
      env: { ...FOR_PYTHON, ...process.env, ...launch.env },
    });
    this.child.process.stdin.on("error", () => {});
    // Each schedule would wait for the same input.
    if (launch.explore) this.child.process.stdin.end();
    this.ended = this.child.ended.then((status) => {
      const text = fs.existsSync(reportFile) ? fs.readFileSync(reportFile, "utf8") : "";
      fs.rmSync(folder, { recursive: true, force: true });
      return { status, report: text ? (JSON.parse(text) as Report) : undefined };
    });
    this.address = new Promise((resolve) => {
      this.child.onOutput((text, stream) => {
        // warpstep writes the line at once, so a pipe does not cut it.
        const found = stream === "stderr" ? ANNOUNCEMENT.exec(text) : null;
        if (found) resolve(`${found[1]}:${found[2]}`);
        print(found ? text.replace(ANNOUNCEMENT, "") : text, stream);
      });
      void this.child.ended.then(() => resolve(undefined));
    });
  }

  type(line: string): void {
    this.child.process.stdin.write(`${line}\n`);
  }
}
