// The Debug Adapter Protocol's messages and their framing.

export type Fields = Record<string, unknown>;

export interface Request {
  type: "request";
  seq: number;
  command: string;
  arguments?: Fields;
}

export interface Response {
  type: "response";
  request_seq: number;
  command: string;
  success: boolean;
  message?: string;
  body?: unknown;
}

export interface Event {
  type: "event";
  event: string;
  body?: unknown;
}

export type Message = Request | Response | Event;

export class Connection {
  private unread = Buffer.alloc(0);
  private sequence = 0;

  constructor(
    input: Readable,
    private output: Writable,
    receive: (message: Message) => void,
  ) {
    // Whoever owns the other end notices that it has gone.
    output.on("error", () => {});
    input.on("data", (data) => {
      this.unread = Buffer.concat([this.unread, data]);
      for (let message = this.take(); message; message = this.take()) receive(message);
    });
  }

  /** Returns the message's number. */
  send(message: Omit<Request, "seq"> | Response | Event): number {
    const text = JSON.stringify({ ...message, seq: ++this.sequence });
    this.output.write(`Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
    return this.sequence;
  }

  private take(): Message | undefined {
    const start = this.unread.indexOf("\r\n\r\n") + 4;
    const length = /Content-Length: (\d+)\r\n/.exec(this.unread.toString("utf8", 0, start));
    const end = start + Number(length?.[1]);
    if (!length || this.unread.length < end) return undefined;
    const text = this.unread.toString("utf8", start, end);
    this.unread = this.unread.subarray(end);
    return JSON.parse(text) as Message;
  }
}
