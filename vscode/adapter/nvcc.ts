// Builds a .cu file for debugging, unless nothing that went into the last build has changed.
import { createHash } from "crypto";
import * as fs from "fs";
import * as os from "os";
import * as path from "path";
import { run } from "./processes";
import { Additions, remedyFor } from "./remedies";

export interface Build {
  nvcc: string;
  source: string;
  flags: string[];
  cwd: string;
  workspace: string;
}

export class BuildFailure extends Error {
  constructor(
    source: string,
    readonly errors: CompilerError[],
  ) {
    super(
      `${path.basename(source)} does not build; the Debug Console has nvcc's output. ` +
        "Flags, libraries and further sources go in the setting warpstep.nvccFlags.",
    );
  }
}

/** What is kept beside the program. */
interface Receipt {
  job: string;
  started: number;
  inputs: string[];
}

/** With -H the preprocessor names each header, and then those without an include guard. */
const HEADER = /^\.+ (.*)\n/gm;
const UNGUARDED = /^Multiple include guards may be useful for:\n(?:(?!.*: ).*\n)*/gm;
const TARGET = /^--?(arch|gencode|gpu-arch|generate-code)/;
const ERROR = /^(.+?)(?:\((\d+)\)|:(\d+):\d+): (?:fatal |catastrophic )?error(?: #\S+)?: (.*)/gm;

function isFresh(receipt: string, wanted: Build): boolean {
  try {
    const { job, started, inputs } = JSON.parse(fs.readFileSync(receipt, "utf8")) as Receipt;
    const isOlder = (file: string) => fs.statSync(file).ctimeMs < started;
    return job === JSON.stringify(wanted) && inputs.every(isOlder);
  } catch {
    return false;
  }
}

function errorsIn(output: string, cwd: string): CompilerError[] {
  return [...output.matchAll(ERROR)].map(([, file, inBrackets, afterColon, message]) => ({
    file: path.resolve(cwd, file!),
    line: Number(inBrackets ?? afterColon),
    message: message!,
  }));
}

/** nvcc hands paths to a shell, which would run parts of some. Such a file is included instead. */
function harmless(source: string, stem: string): string {
  if (!/[$`"\\,\n]/.test(source)) return source;
  if (/["\\\n]/.test(source)) {
    throw new Error(`nvcc cannot build ${source}: its path has a double quote or a backslash.`);
  }
  const wrapper = stem + path.extname(source);
  fs.writeFileSync(wrapper, `#include "${source}"\n`);
  return wrapper;
}

/** CPATH passes through no shell, as -I does. */
function withHeaders(folders: string[]): Environment {
  const all = [...folders, process.env.CPATH].filter(Boolean);
  return { ...process.env, CPATH: all.join(":") || undefined };
}

/** Whether there was anything new. */
function extend(plan: Additions, more: Partial<Additions>): boolean {
  const before = JSON.stringify(plan);
  for (const part of ["folders", "sources", "flags"] as const) {
    plan[part] = [...new Set([...plan[part], ...(more[part] ?? [])])];
  }
  return JSON.stringify(plan) !== before;
}

/** Returns the program. */
export async function build(job: Build, print: (text: string) => void): Promise<string> {
  const cache = process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache");
  const key = createHash("sha256").update(job.source).digest("hex").slice(0, 16);
  const folder = path.join(cache, "warpstep/programs", key);
  const program = path.join(folder, path.basename(job.source, ".cu").replace(/[^\w-]/g, "_"));
  const receipt = `${program}.json`;
  if (fs.existsSync(program) && isFresh(receipt, job)) return program;
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  fs.rmSync(receipt, { force: true });

  const hasTarget = job.flags.some((flag) => TARGET.test(flag));
  const flags = ["-g", "-G", ...(hasTarget ? [] : ["-arch=sm_90"]), ...job.flags];
  const plan: Additions = { folders: [], sources: [job.source], flags: [] };
  for (;;) {
    const folders = plan.folders.map((each) => `-I${each}`);
    print(`nvcc ${[...plan.sources, ...flags, ...folders, ...plan.flags].join(" ")}\n`);
    const sources = plan.sources.map((source, index) => harmless(source, `${program}-${index}`));
    const started = Date.now();
    const { status, stdout, stderr } = await run(
      [job.nvcc, ...sources, ...flags, ...plan.flags, "-Xcompiler=-H", "-o", program],
      { cwd: job.cwd, env: withHeaders(plan.folders) },
    );
    const output = stdout + stderr.replace(UNGUARDED, "").replace(HEADER, "");
    if (status === 0) {
      print(output);
      const headers = [...stderr.matchAll(HEADER)].map((found) => found[1]!);
      const files = [job.nvcc, ...plan.sources, ...flags, ...headers];
      const inputs = [...new Set(files.map((file) => path.resolve(job.cwd, file)))];
      const done = { job: JSON.stringify(job), started, inputs: inputs.filter(fs.existsSync) };
      fs.writeFileSync(receipt, JSON.stringify(done));
      return program;
    }
    if (!extend(plan, remedyFor(output, job.source, job.workspace))) {
      print(output);
      throw new BuildFailure(job.source, errorsIn(output, job.cwd));
    }
  }
}
