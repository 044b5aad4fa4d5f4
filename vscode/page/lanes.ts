// The table of lanes against expressions.
import { button, element, field, link, section, send, span } from "./dom.js";
import { choose } from "./picker.js";
import { groupOf, kindOf, threadName, threadsOf } from "./threads.js";

/** An error, or `<optimized out>`. */
function isAbsent(text: string): boolean {
  return text.startsWith("<") && !text.endsWith("unwritten>");
}

export class Lanes {
  private table = element("table");
  private shown: string[] = [];
  /** The last two different views, for marking what has changed. */
  private history: WarpView[] = [];
  private adder = field("Add an expression", "Add an expression…", (text) => {
    if (text) send({ kind: "watch", expressions: [...this.shown, text] });
    this.adder.value = "";
  });
  readonly root = section(
    "lanes",
    "Lanes",
    this.adder,
    element("div", { className: "scrolls" }, this.table),
  );

  draw(view: WarpView): void {
    if (JSON.stringify(view) !== JSON.stringify(this.history[0])) {
      this.history = [view, ...this.history.slice(0, 1)];
    }
    const hasGrown = this.shown.length > 0 && view.columns.length > this.shown.length;
    this.shown = view.columns.map(({ expression }) => expression);
    const heads = ["Lane", "Thread", "State", "Line"].map((title) =>
      element("th", {}, span("word", title)),
    );
    this.table.replaceChildren(
      element("thead", {}, element("tr", {}, ...heads, ...this.shown.map((e) => this.head(e)))),
      element("tbody", {}, ...threadsOf(view).map((each, lane) => this.row(view, each, lane))),
    );
    if (hasGrown) this.table.parentElement!.scrollLeft = this.table.scrollWidth;
  }

  private head(expression: string): HTMLElement {
    const remove = button("×", `Remove ${expression}`, () =>
      send({ kind: "watch", expressions: this.shown.filter((other) => other !== expression) }),
    );
    return element("th", { className: "value", title: expression }, remove, span("", expression));
  }

  private row(view: WarpView, thread: number, lane: number): HTMLElement {
    const group = groupOf(view, thread);
    const kind = kindOf(group);
    const choice = `thread ${threadName(view, thread)}`;
    const before = this.history[1]?.firstId === view.firstId ? this.history[1].columns : [];
    const values = view.columns.map(({ expression, values }) => {
      const text = values[lane] ?? "";
      const old = before.find((column) => column.expression === expression)?.values[lane] ?? text;
      // Why a lane has no value is in its tip, and is spelt out once if no lane has any.
      const explains = thread === view.thread && values.every((each) => !each || isAbsent(each));
      const shown = isAbsent(text) && !explains ? "–" : text;
      const cell = element("td", { className: "value", title: text }, shown);
      cell.classList.toggle("missing", text.startsWith("<"));
      cell.classList.toggle("changed", old !== text && text !== "");
      // VS Code makes the cell's menu of this.
      const menu = { webviewSection: "value", preventDefaultContextMenuItems: true };
      if (text) cell.dataset.vscodeContext = JSON.stringify({ ...menu, expression, choice });
      return cell;
    });
    const mark = [span(`cell ${kind}`), span("word", kind)];
    const row = element(
      "tr",
      { className: kind, ariaSelected: String(thread === view.thread) },
      element("td", { className: "dim" }, String(lane)),
      element("td", {}, threadName(view, thread)),
      element("td", { className: "state", title: group.state }, ...mark),
      element("td", {}, link(group.place, groupOf(view, view.thread).place, "")),
      ...values,
    );
    if (kind !== "exited") row.onclick = () => choose(choice);
    return row;
  }
}
