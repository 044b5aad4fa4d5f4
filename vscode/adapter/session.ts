// The editor's side: which requests are answered here, and which by gdb.
import { Connection, Fields, Request } from "./connection";
import { Debuggee, Print, targetOf, workingFolder } from "./debuggee";
import { Driver } from "./driver";
import { BuildFailure } from "./nvcc";
import { stopChildren } from "./processes";
import { Tools } from "./tools";
import { DataBreakpoint, Watchpoints } from "./watchpoints";

const CAPABILITIES = {
  supportsConfigurationDoneRequest: true,
  supportsConditionalBreakpoints: true,
  supportsHitConditionalBreakpoints: true,
  supportsFunctionBreakpoints: true,
  supportsInstructionBreakpoints: true,
  supportsDataBreakpoints: true,
  supportsLogPoints: true,
  supportsStepBack: true,
  supportsSteppingGranularity: true,
  supportsDelayedStackTraceLoading: true,
  supportsEvaluateForHovers: true,
  supportsSetVariable: true,
  supportsSetExpression: true,
  supportsExceptionInfoRequest: true,
  supportsReadMemoryRequest: true,
  supportsDisassembleRequest: true,
};
/** gdb's command for each request, and whether it has a form for one instruction. */
const MOVES = new Map<string, [string, boolean]>([
  ["continue", ["continue", false]],
  ["next", ["next", true]],
  ["stepIn", ["step", true]],
  ["stepOut", ["finish", false]],
  ["stepBack", ["reverse-next", true]],
  ["reverseContinue", ["reverse-continue", false]],
]);
const END_STATUSES: Record<number, string> = {
  66: "there are findings",
  124: "it timed out",
  125: "something could not be run or checked",
};

export class Session {
  private connection: Connection;
  private client: Fields = {};
  private configuration: Partial<LaunchArguments> = {};
  private debuggee?: Debuggee;
  private driver?: Driver;
  private watchpoints?: Watchpoints;
  private ending?: Promise<unknown>;
  private finished: Promise<unknown> = Promise.resolve();

  constructor(input: Readable, output: Writable) {
    this.connection = new Connection(input, output, (message) => {
      if (message.type === "request") void this.serve(message);
    });
  }

  /** Ends all that the session has started. */
  end(): Promise<unknown> {
    return (this.ending ??= stopChildren().then(() => this.finished));
  }

  private emit(event: string, body?: unknown): void {
    this.connection.send({ type: "event", event, body });
  }

  private tell<Name extends keyof AdapterEvents>(event: Name, body: AdapterEvents[Name]): void {
    this.emit(event, body);
  }

  private print: Print = (output, category) => {
    if (output) this.emit("output", { output, category: category ?? "console" });
  };

  private async serve({ seq, command, arguments: values = {} }: Request): Promise<void> {
    const head = { type: "response", request_seq: seq, command } as const;
    try {
      this.connection.send({ ...head, success: true, body: await this.answer(command, values) });
    } catch (error) {
      const { message } = error as Error;
      const showUser = (command === "launch" || command === "attach") && !this.ending;
      // As a variable, the text keeps its braces.
      const body = { error: { id: 1, format: "{_text}", variables: { _text: message }, showUser } };
      this.connection.send({ ...head, success: false, message, body });
    }
  }

  private async answer(command: string, values: Fields): Promise<unknown> {
    switch (command) {
      case "initialize":
        this.client = values;
        return CAPABILITIES;
      case "launch":
        return this.launch(values as unknown as LaunchArguments).catch((error) => {
          if (!this.ending) throw error;
        });
      case "attach":
        return this.attach(values as unknown as AttachArguments);
      case "disconnect":
        if (!this.debuggee) await this.driver?.whileStopped(() => this.detach());
        return void (await this.end());
      case "threads":
        return { threads: this.driver?.state?.threads ?? [] };
      case "setExceptionBreakpoints":
        return {};
    }
    const isBusy = !this.driver || this.driver.isRunning;
    if (command === "evaluate" && values.context === "repl" && isBusy && this.debuggee) {
      this.debuggee.type(values.expression as string);
      return { result: "", variablesReference: 0 };
    }
    if (!this.driver?.state) throw new Error("No program is being debugged.");
    return this.debug(this.driver, command, values);
  }

  private async debug(driver: Driver, command: string, values: Fields): Promise<unknown> {
    const { gdb, variables } = driver;
    switch (command) {
      case "pause":
        return driver.pause();
      case "setBreakpoints":
      case "setFunctionBreakpoints":
      case "setInstructionBreakpoints":
        return driver.whileStopped(() => gdb.request(command, values));
      case "setDataBreakpoints":
        return driver.whileStopped(() =>
          this.watchpoints!.replace(values.breakpoints as DataBreakpoint[]),
        );
    }
    if (driver.isRunning) throw new Error("The program is running.");
    const move = MOVES.get(command);
    if (move) {
      const suffix = move[1] && values.granularity === "instruction" ? "i" : "";
      driver.move(move[0] + suffix, values.threadId as number);
      return { allThreadsContinued: true };
    }
    switch (command) {
      case "configurationDone": {
        // With no host program, or on attaching, the first stop is already in a kernel.
        const waits = this.configuration.stopOnEntry ?? driver.state!.isLane;
        return waits ? driver.announce({ reason: "entry" }) : driver.move("continue");
      }
      case "exceptionInfo": {
        const { signal, explanation } = driver.state!;
        const description = explanation.trim().replace(/^warpstep: /, "");
        return { exceptionId: description ? "" : signal, description, breakMode: "always" };
      }
      case "dataBreakpointInfo": {
        const { name, variablesReference, frameId } = values as Record<string, never>;
        return this.watchpoints!.describe(name!, variablesReference, frameId);
      }
      case "warpstep/command":
        return { output: await driver.command(values.line as string, values.frameId) };
      case "evaluate":
        if (values.context !== "repl") return driver.inTurn(() => variables.evaluate(values));
        return {
          result: (await driver.command(values.expression as string, values.frameId)).trimEnd(),
          variablesReference: 0,
        };
    }
    return driver.inTurn(async () => {
      if (command === "stackTrace" || command === "scopes" || command === "variables") {
        return variables[command](values);
      }
      const frameId = await variables.enter(values.frameId);
      if (command === "warpstep/view") {
        return { view: await gdb.view(values.name as string, values.values as Fields, frameId) };
      }
      const answer = await gdb.request(command, values);
      if (command.startsWith("set")) this.changed(driver.state!);
      return answer;
    });
  }

  private async launch(launch: LaunchArguments): Promise<void> {
    if (!launch.program) throw new Error("The configuration names no `program`.");
    this.configuration = launch;
    const tools = new Tools(launch);
    const warpstep = tools.warpstep();
    const driver = launch.noDebug || launch.explore ? undefined : await this.startGdb(tools);
    const target = await targetOf(launch, tools, this.print).catch((error) => {
      if (error instanceof BuildFailure) this.tell("warpstep/built", { errors: error.errors });
      throw error;
    });
    this.tell("warpstep/built", { errors: [] });
    const debuggee = (this.debuggee = new Debuggee(launch, warpstep, target, this.print));
    this.finished = debuggee.ended.then(({ status, report }) => {
      if (report) this.tell("warpstep/report", { report, cwd: workingFolder(launch) });
      const meaning = status in END_STATUSES ? `: ${END_STATUSES[status]}` : "";
      if (!this.ending) this.print(`Ended with status ${status}${meaning}.\n`);
      this.emit("exited", { exitCode: status });
      this.emit("terminated");
    });
    const address = driver && (await debuggee.address);
    if (driver && address) await this.connect(driver, address);
  }

  private async attach(attach: AttachArguments): Promise<void> {
    const address = `${attach.host ?? "127.0.0.1"}:${attach.port}`;
    if (!/^[\w.:[\]-]+:\d+$/.test(address)) throw new Error(`${address} is no host and port.`);
    this.configuration = attach;
    await this.connect(await this.startGdb(new Tools(attach)), address);
  }

  private async detach(): Promise<void> {
    const driver = this.driver!;
    driver.state = null;
    await driver.gdb.command("detach").catch(() => {});
  }

  private async startGdb(tools: Tools): Promise<Driver> {
    const driver = new Driver(await tools.gdb(), await tools.script(), {
      print: this.print,
      emit: (event, body) => this.emit(event, body),
      changed: (state) => this.changed(state),
      lost: () => this.debuggee ?? this.emit("terminated"),
    });
    void driver.gdb.ended.then((status) => {
      if (this.ending) return;
      this.print(`gdb has ended with status ${status}.\n`, "important");
      this.emit("terminated");
    });
    await driver.gdb.request("initialize", { ...this.client, supportsVariableType: true });
    return driver;
  }

  private async connect(driver: Driver, address: string): Promise<void> {
    await driver.connect(address, this.configuration.gdbCommands ?? []);
    this.driver = driver;
    this.watchpoints = new Watchpoints(driver.gdb, driver.variables);
    this.emit("initialized");
  }

  private changed(state: StateView): void {
    if (state.report?.findings.length) {
      const cwd = workingFolder({ program: "", ...this.configuration });
      this.tell("warpstep/report", { report: state.report, cwd });
    }
    this.tell("warpstep/changed", { ...state, report: null });
  }
}
