// Finds warpstep, gdb, nvcc and Python, or says what to install.
import * as fs from "fs";
import * as os from "os";
import * as path from "path";
import { isProgram, onPath, run } from "./processes";

const OLDEST_GDB = 15;
/** Where the advice puts a newer gdb, so that it is found with no setting. */
const OWN_GDB = ".local/share/warpstep/gdb";

export interface GdbProgram {
  path: string;
  version: number;
}

export class Tools {
  constructor(private chosen: Partial<LaunchArguments>) {}

  warpstep(): string {
    const beside = this.chosen.python ? [path.dirname(this.chosen.python)] : [];
    const folders = [...beside, ...this.inWorkspace(".venv/bin", "venv/bin", "build/bin")];
    return this.first(
      "warpstep",
      [...folders, path.join(os.homedir(), ".local/bin")],
      "Add its bin folder to PATH",
    );
  }

  nvcc(): string {
    const toolkits = [process.env.CUDA_HOME, process.env.CUDA_PATH, "/usr/local/cuda"];
    const folders = toolkits.flatMap((toolkit) => (toolkit ? [path.join(toolkit, "bin")] : []));
    return this.first("nvcc", [...folders, this.inClone("toolkit")], "Install the CUDA toolkit");
  }

  python(): string {
    const own = this.inWorkspace(".venv/bin/python", "venv/bin/python").filter(isProgram);
    const [found] = this.candidates("python", [...own, ...onPath("python3")]);
    if (!found) throw new Error("python3 was not found. Install it, or set warpstep.python.");
    return found;
  }

  async gdb(): Promise<GdbProgram> {
    const folders = [path.join(os.homedir(), OWN_GDB, "bin"), this.inClone("newest-gdb")];
    const verdicts = [];
    for (const gdb of this.candidates("gdb", everywhere("gdb", folders))) {
      const probe = await run([gdb, "-nx", "-batch", "-ex", "python print(gdb.VERSION)"]);
      const version = /\d+\.\d+/.exec(probe.stdout)?.[0];
      if (Number(version) >= OLDEST_GDB) return { path: gdb, version: Number(version) };
      verdicts.push(version ? `${gdb} is version ${version}` : `${gdb} has no Python`);
    }
    const next = this.chosen.gdb ? "and clear" : "or name one in";
    throw new Error(
      `Debugging needs gdb ${OLDEST_GDB} or later, but ${verdicts.join(", and ") || "none was found"}. ` +
        `Install one with\n\nmicromamba create -p ~/${OWN_GDB} -c conda-forge gdb\n\n` +
        `(conda does the same), ${next} the setting warpstep.gdb.`,
    );
  }

  /** The file with the `cuda` commands. */
  async script(): Promise<string> {
    const answer = await run([this.warpstep(), "gdb", "--script"]);
    if (answer.status !== 0) throw new Error(`warpstep does not start: ${answer.stderr}`);
    return answer.stdout.replace(/\n$/, "");
  }

  private first(name: "warpstep" | "nvcc", folders: string[], advice: string): string {
    const [found] = this.candidates(name, everywhere(name, folders));
    if (found) return found;
    const setting = name === "warpstep" ? "path" : name;
    throw new Error(`${name} was not found. ${advice}, or set warpstep.${setting}.`);
  }

  /** The user's choice, if there is one, is the only candidate. */
  private candidates(name: "warpstep" | "gdb" | "nvcc" | "python", usual: string[]): string[] {
    const choice = this.chosen[name]?.replace(/^~(?=\/)/, () => os.homedir());
    if (!choice) return usual;
    const file = choice.includes("/")
      ? path.resolve(this.chosen.workspace ?? "", choice)
      : onPath(choice)[0];
    if (file && isProgram(file)) return [file];
    throw new Error(`${choice}, which is set as the path of ${name}, is not a program.`);
  }

  private inWorkspace(...names: string[]): string[] {
    const { workspace } = this.chosen;
    return workspace ? names.map((name) => path.join(workspace, name)) : [];
  }

  /** For a warpstep that runs from its build folder: what scripts/setup has installed. */
  private inClone(tool: string): string {
    return path.join(fs.realpathSync(this.warpstep()), "../../../.tools", tool, "bin");
  }
}

function everywhere(name: string, folders: string[]): string[] {
  const files = [...onPath(name), ...folders.map((folder) => path.join(folder, name))];
  const programs = files.filter(isProgram);
  const real = programs.map((file) => fs.realpathSync(file));
  return programs.filter((_, index) => real.indexOf(real[index]!) === index);
}
