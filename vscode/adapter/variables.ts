// Frames and variables. gdb does not say which expression a variable stands for, and everything
// that is done with one from its menu needs that.
import { Fields } from "./connection";
import { Gdb } from "./gdb";

const MOST_MEMBERS_IN_LINE = 4;

interface Frame {
  id: number;
  source?: { sourceReference?: number };
}

interface Variable {
  name: string;
  type?: string;
  value?: string;
  result?: string;
  variablesReference: number;
  namedVariables?: number;
  evaluateName?: string;
}

/** A scope has no expression. */
interface Parent {
  frameId?: number;
  expression?: string;
  type?: string;
}

function expressionOf(name: string, parent: Parent): string | undefined {
  const isWord = /^[A-Za-z_$][\w:$]*$/.test(name);
  if (parent.expression === undefined) return isWord ? name : undefined;
  const owner = /^[\w:$.[\]]+$/.test(parent.expression)
    ? parent.expression
    : `(${parent.expression})`;
  const index = /^\[?(\d+)\]?$/.exec(name)?.[1];
  if (index) return `${owner}[${index}]`;
  if (name === "value" && /[*&][\w ]*$/.test(parent.type ?? "")) {
    return /&[\w ]*$/.test(parent.type!) ? parent.expression : `*${owner}`;
  }
  return isWord ? `${owner}.${name}` : undefined;
}

export class Variables {
  private parents = new Map<number, Parent>();
  /** Each frame's thread. */
  private frames = new Map<number, number>();
  /** gdb's selected thread, where it is known. */
  selected?: number;

  constructor(private gdb: Gdb) {}

  /** gdb reuses its numbers once the program has moved. */
  forget(): void {
    this.parents.clear();
    this.frames.clear();
  }

  /** Selects a frame's thread, as gdb 15 does not. Undefined for a frame of an earlier stop. */
  async enter(frameId: unknown): Promise<number | undefined> {
    const thread = this.frames.get(frameId as number);
    if (thread === undefined) return undefined;
    if (thread !== this.selected) await this.gdb.view("select", { thread });
    this.selected = thread;
    return frameId as number;
  }

  /** The expression for a child of a scope or variable, and its frame. */
  child(reference: number, name: string): Parent {
    const parent = this.parents.get(reference);
    return { frameId: parent?.frameId, expression: parent && expressionOf(name, parent) };
  }

  async stackTrace(values: Fields) {
    this.selected = values.threadId as number;
    const answer = await this.gdb.request<{ stackFrames: Frame[] }>("stackTrace", values);
    for (const frame of answer.stackFrames) {
      this.frames.set(frame.id, values.threadId as number);
      // Its file is missing. Without a source, the editor shows the user's call instead.
      if (frame.source?.sourceReference) delete frame.source;
    }
    return answer;
  }

  async scopes(values: Fields) {
    await this.enter(values.frameId);
    const { scopes } = await this.gdb.request<{ scopes: Variable[] }>("scopes", values);
    const frameId = values.frameId as number;
    for (const scope of scopes) this.parents.set(scope.variablesReference, { frameId });
    // A lane's x86-64 registers are made up; `info registers` has its real ones.
    const shown = scopes.filter((scope) => scope.name !== "Registers");
    // The editor opens the first scope.
    return {
      scopes: shown.sort((a, b) => Number(b.name === "Locals") - Number(a.name === "Locals")),
    };
  }

  async variables(values: Fields) {
    await this.enter(this.parents.get(values.variablesReference as number)?.frameId);
    const answer = await this.gdb.request<{ variables: Variable[] }>("variables", values);
    for (const variable of answer.variables) {
      const child = this.child(values.variablesReference as number, variable.name);
      variable.value = await this.summary(variable.value, variable);
      variable.evaluateName = child.expression;
      if (child.expression) this.remember(variable, child);
    }
    return answer;
  }

  async evaluate(values: Fields) {
    await this.enter(values.frameId);
    const context = values.context === "hover" ? "hover" : "watch";
    const answer = await this.gdb.request<Variable>("evaluate", { ...values, context });
    this.remember(answer, values);
    return { ...answer, result: await this.summary(answer.result, answer) };
  }

  /** gdb has no text for a struct or an array. */
  private async summary(text: string | undefined, variable: Variable) {
    const { type, variablesReference, namedVariables = Infinity } = variable;
    if (!variablesReference || (text !== "" && text !== "None")) return text;
    if (namedVariables > MOST_MEMBERS_IN_LINE) return type;
    const { variables } = await this.gdb
      .request<{ variables: Variable[] }>("variables", { variablesReference })
      .catch(() => ({ variables: [] }));
    const members = variables.map(({ name, value }) => `${name} = ${value || "…"}`);
    return members.length > 0 ? `{${members.join(", ")}}` : type;
  }

  private remember({ variablesReference, type }: Variable, { frameId, expression }: Parent): void {
    if (variablesReference) this.parents.set(variablesReference, { frameId, expression, type });
  }
}
