// A client of gdb's own DAP server.
import { Connection, Event, Fields, Response } from "./connection";
import { Child } from "./processes";
import { GdbProgram } from "./tools";

/** Long enough for warpstep to have answered, since a second Ctrl-C makes gdb give it up. */
const INTERRUPT_AGAIN_MS = 3000;
const SETTINGS = [
  "sysroot /",
  "breakpoint pending on",
  "debuginfod enabled off",
  "confirm off",
  "suppress-cli-notifications on",
  "print inferior-events off",
  "print symbol-loading off",
];

export class Gdb {
  readonly ended: Promise<number>;
  hasEnded = false;
  private child: Child;
  private connection: Connection;
  private waiting = new Map<number, (response: Partial<Response>) => void>();
  private lastCommand = 0;
  private interrupted = 0;

  constructor(
    private program: GdbProgram,
    script: string,
    onEvent: (event: Event) => void,
  ) {
    // ~/.gdbinit is written for a terminal.
    const options = ["-q", "-nh", "--interpreter=dap", "-ix", script];
    const settings = SETTINGS.flatMap((setting) => ["-iex", `set ${setting}`]);
    const child = (this.child = new Child([program.path, ...options, ...settings], {}, "SIGKILL"));
    let complaint = "";
    child.process.stderr.setEncoding("utf8").on("data", (text) => (complaint += text));
    this.connection = new Connection(child.process.stdout, child.process.stdin, (message) => {
      if (message.type === "event") onEvent(message);
      if (message.type !== "response") return;
      this.waiting.get(message.request_seq)?.(message);
      this.waiting.delete(message.request_seq);
    });
    this.ended = child.ended.finally(() => {
      this.hasEnded = true;
      for (const answer of this.waiting.values())
        answer({ message: `gdb has ended. ${complaint}` });
    });
  }

  request<T = Fields>(command: string, values: Fields = {}): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.hasEnded) return reject(new Error("gdb has ended."));
      const number = this.connection.send({ type: "request", command, arguments: values });
      if (values.context === "repl") this.lastCommand = number;
      this.waiting.set(number, (response) =>
        response.success ? resolve(response.body as T) : reject(new Error(response.message)),
      );
    });
  }

  /** Returns what it prints. gdb answers nothing else until the program has stopped again. */
  async command(expression: string, frameId?: number): Promise<string> {
    const values = { expression, frameId, context: "repl" };
    return (await this.request<{ result: string }>("evaluate", values)).result;
  }

  /** Ctrl-C for the last command. */
  interrupt(): void {
    const requestId = this.lastCommand;
    if (this.interrupted === requestId) return;
    this.interrupted = requestId;
    if (this.program.version >= 16)
      return void this.request("cancel", { requestId }).catch(() => {});
    // gdb 15 reads no request during a command, and drops a signal that comes before it has begun.
    const signal = () => {
      if (!this.waiting.has(requestId)) return;
      this.child.process.kill("SIGINT");
      setTimeout(signal, INTERRUPT_AGAIN_MS);
    };
    signal();
  }

  /** One of the views of warpstep_cuda/views.py. */
  async view<T>(name: string, values: Fields = {}, frameId?: number): Promise<T> {
    const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
    const ascii = JSON.stringify(values).replace(/[^ -~]/g, escape);
    const output = await this.command(`maintenance cuda-view ${name} ${ascii}`, frameId);
    return JSON.parse(output.slice(output.lastIndexOf("\n") + 1)) as T;
  }
}
