// Data breakpoints, which gdb's DAP server lacks.
import { Gdb } from "./gdb";
import { Variables } from "./variables";

const COMMANDS = { write: "watch", read: "rwatch", readWrite: "awatch" };

export interface DataBreakpoint {
  dataId: string;
  accessType?: keyof typeof COMMANDS;
  condition?: string;
}

export class Watchpoints {
  /** gdb's numbers, by all that the editor has said of each. */
  private numbers = new Map<string, number>();

  constructor(
    private gdb: Gdb,
    private variables: Variables,
  ) {}

  describe(name: string, reference?: number, frameId?: number) {
    const subject = reference
      ? this.variables.child(reference, name)
      : { expression: name, frameId };
    return {
      dataId: subject.expression ? JSON.stringify([subject.expression, subject.frameId]) : null,
      description: subject.expression ?? "This has no expression.",
      accessTypes: Object.keys(COMMANDS),
    };
  }

  async replace(wanted: DataBreakpoint[]) {
    const keyOf = (point: DataBreakpoint) =>
      [point.dataId, point.accessType, point.condition].join();
    const kept = new Set(wanted.map(keyOf));
    for (const [key, number] of this.numbers) {
      if (kept.has(key)) continue;
      this.numbers.delete(key);
      await this.gdb.command(`delete ${number}`);
    }
    const breakpoints = [];
    for (const point of wanted) {
      try {
        const id = this.numbers.get(keyOf(point)) ?? (await this.add(point));
        this.numbers.set(keyOf(point), id);
        breakpoints.push({ id, verified: true });
      } catch (error) {
        breakpoints.push({ verified: false, message: (error as Error).message });
      }
    }
    return { breakpoints };
  }

  private async add({ dataId, accessType = "write", condition }: DataBreakpoint): Promise<number> {
    const [expression, frameId] = JSON.parse(dataId) as [string, number];
    // A plain variable may live in registers. Anything else is watched where it now is.
    const subject = /^\w+$/.test(expression) ? expression : `-l ${expression}`;
    const line = `${COMMANDS[accessType]} ${subject}${condition ? ` if ${condition}` : ""}`;
    await this.gdb.command(line, await this.variables.enter(frameId));
    return Number(await this.gdb.command("output $bpnum"));
  }
}
