// Moves the program, and tells the editor where it stands.
//
// Every move is a gdb command, sent alone. The editor hears of a stop once that command is over, so
// one that stops several times on its way, as `cuda origin` does, shows only its end.
import { Event, Fields } from "./connection";
import { Print } from "./debuggee";
import { Gdb } from "./gdb";
import { GdbProgram } from "./tools";
import { Variables } from "./variables";

const VIEWS_VERSION = 1;
/** What gdb and warpstep say of a move, and the editor shows in its own way. */
const LANE_NAME = /\r\[block .*?\] /g;
const CHATTER = /^(Continuing\.|\[Switching to .*|Run (till|back) .*)?\n/gm;
const CONTINUES = /^\s*(c|continue|rc|reverse-continue)\s*$/;
const SIGNALS: Record<string, string> = {
  SIGUSR1: "finding",
  SIGUSR2: "deadlock",
  SIGSEGV: "bad address",
  SIGILL: "trap",
  SIGABRT: "failed assertion",
};

/** For the reasons that are not the protocol's own. */
const DESCRIPTIONS: Record<string, string> = {
  focus: "Paused",
  stopped: "Paused",
  "no-history": "Paused where history starts",
};

export interface Editor {
  print: Print;
  emit(event: string, body?: unknown): void;
  changed(state: StateView): void;
  /** The program has ended. */
  lost(): void;
}

/** Of the command under way. */
interface Progress {
  hasMoved: boolean;
  isOver?: boolean;
  /** Its last. */
  stop?: Fields;
}

export class Driver {
  readonly gdb: Gdb;
  readonly variables: Variables;
  /** Of the last stop. */
  state: StateView | null = null;
  private queue: Promise<unknown> = Promise.resolve();
  private current?: Progress;
  /** What is waiting for the program to pause. */
  private errands: (() => Promise<unknown>)[] = [];
  private isPauseWanted = false;

  constructor(
    gdb: GdbProgram,
    script: string,
    private editor: Editor,
  ) {
    this.gdb = new Gdb(gdb, script, (event) => this.hear(event));
    this.variables = new Variables(this.gdb);
  }

  get isRunning(): boolean {
    return this.current !== undefined && this.current.hasMoved && !this.current.isOver;
  }

  async connect(address: string, commands: string[]): Promise<void> {
    for (const line of commands) this.editor.print(await this.gdb.command(line));
    await this.gdb.command(`target remote ${address}`);
    this.state = await this.gdb.view<StateView>("state").catch(() => null);
    this.variables.selected = this.state?.selected;
    if (this.state?.version !== VIEWS_VERSION) {
      throw new Error(
        "This extension and warpstep are of different versions. Install the one that " +
          "`warpstep gdb --vsix` names.",
      );
    }
  }

  /** Runs a job after those before it have ended. */
  inTurn<T>(job: () => Promise<T>): Promise<T> {
    const result = this.queue.then(job);
    this.queue = result.catch(() => {});
    return result;
  }

  /** For a step or a `continue`, which the editor has been told is under way. */
  move(line: string, thread?: number): void {
    this.isPauseWanted = false;
    void this.inTurn(async () => {
      if (thread !== undefined) await this.gdb.view("select", { thread }).catch(() => {});
      return this.execute(line, undefined, true);
    }).then(this.editor.print, (error: Error) =>
      this.editor.print(`${error.message}\n`, "important"),
    );
  }

  /** Returns what the command prints. */
  command(line: string, frameId: unknown): Promise<string> {
    if (/&\s*$/.test(line)) throw new Error("Leave out the `&`: the editor does not wait anyway.");
    this.isPauseWanted = false;
    return this.inTurn(async () =>
      this.execute(line, await this.variables.enter(frameId), CONTINUES.test(line)),
    );
  }

  pause(): void {
    this.isPauseWanted = true;
    if (this.isRunning) this.gdb.interrupt();
  }

  /** gdb changes breakpoints only while the program stands still. */
  whileStopped<T>(job: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.errands.push(() => job().then(resolve, reject));
      if (this.isRunning) this.gdb.interrupt();
      void this.inTurn(() => this.runErrands());
    });
  }

  announce(stop: Fields): void {
    const state = this.state!;
    const isNews = stop.reason === "signal" && state.signal !== "SIGINT";
    const reason = isNews ? "exception" : stop.reason === "signal" ? "pause" : stop.reason;
    const title = state.isLane || state.explanation ? SIGNALS[state.signal] : undefined;
    const cause = isNews ? (title ?? state.signal) : undefined;
    this.editor.emit("stopped", {
      ...stop,
      reason,
      description: cause ? `Paused on ${cause}` : DESCRIPTIONS[reason as string],
      text: cause,
      threadId: state.selected,
      allThreadsStopped: true,
    });
    this.editor.changed(state);
  }

  private async runErrands(): Promise<void> {
    for (let errand; (errand = this.errands.shift()); ) await errand();
  }

  private async execute(
    line: string,
    frameId: number | undefined,
    moves: boolean,
  ): Promise<string> {
    const before = this.variables.selected;
    await this.runErrands();
    const current: Progress = (this.current = { hasMoved: false });
    const answer = this.gdb.command(line, frameId).catch((error: Error) => error);
    if (moves) this.noteMove(current);
    const outcome = await answer;
    current.isOver = true;
    const state = await this.look();
    this.current = undefined;
    this.state = state;
    this.variables.selected = state?.selected;
    let output = typeof outcome === "string" ? outcome.replace(LANE_NAME, "") : "";
    if (current.hasMoved) output = output.replace(CHATTER, "");
    if (!state) {
      this.editor.lost();
      return output;
    }

    const { stop } = current;
    // gdb gives no reason where history runs out.
    if (stop?.reason === "stopped" && line.startsWith("reverse-")) stop.reason = "no-history";
    const isCancelled = outcome instanceof Error && /^(cancelled|Quit)?$/.test(outcome.message);
    const wasInterrupted = stop
      ? stop.reason === "signal" && state.signal === "SIGINT"
      : isCancelled;
    const isForErrands = wasInterrupted && this.errands.length > 0 && !this.isPauseWanted;
    await this.runErrands();
    if (!this.state) return "";
    if (isForErrands && (CONTINUES.test(line) || !stop)) return this.execute(line, undefined, true);

    if (current.hasMoved) {
      this.announce(stop ?? { reason: isCancelled ? "pause" : "stopped" });
    } else if (stop || state.selected !== before) {
      this.announce({ reason: "focus" });
    } else if (typeof outcome === "string") {
      this.editor.emit("invalidated", { areas: ["variables"] });
      this.editor.changed(state);
    }
    if (outcome instanceof Error && !isCancelled) throw outcome;
    // warpstep has explained a signal on stderr, and the editor shows that at the line.
    return stop?.reason === "signal" ? "" : output;
  }

  /** Null once the program has ended. */
  private look(): Promise<StateView | null> {
    const ask = () => this.gdb.view<StateView | null>("state");
    // An interrupt that came too late for its command ends the next one.
    return ask()
      .catch(ask)
      .catch((error: Error) => {
        if (!this.gdb.hasEnded) this.editor.print(`${error.message}\n`, "important");
        return null;
      });
  }

  private noteMove(current: Progress): void {
    if (current.hasMoved) return;
    current.hasMoved = true;
    this.variables.forget();
    this.editor.emit("continued", { threadId: this.state?.selected, allThreadsContinued: true });
    if (this.isRunning && (this.isPauseWanted || this.errands.length > 0)) this.gdb.interrupt();
  }

  private hear({ event, body }: Event): void {
    const fields = (body ?? {}) as Fields;
    // Outside a command, only a watched expression's call of a function moves the program.
    if (event === "continued" && this.current) {
      this.noteMove(this.current);
    } else if (event === "stopped" && this.current) {
      if (fields.reason !== "focus" || !this.current.stop) this.current.stop = fields;
    } else if (event === "output" && fields.category === "console") {
      // A logpoint's message.
      this.editor.print(`${fields.output as string}\n`);
    } else if (event === "breakpoint") {
      const isWatchpoint = fields.reason === "new" && !(fields.breakpoint as Fields).source;
      if (!isWatchpoint) this.editor.emit(event, fields);
    }
  }
}
