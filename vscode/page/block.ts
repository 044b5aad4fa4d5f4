// The block's warps, the divergence stack of the one in focus, and who waits at barriers.
import { element, link, section, span } from "./dom.js";
import { choose } from "./picker.js";
import * as threads from "./threads.js";
import { groupOf, kindOf, threadsOf } from "./threads.js";

function homeOf(view: WarpView): Place | null {
  return groupOf(view, view.thread).place;
}

function line(...children: (Node | string)[]): HTMLElement {
  return element("div", { className: "line" }, ...children);
}

function threadCell(view: WarpView, thread: number): HTMLElement {
  const group = groupOf(view, thread);
  const name = `thread ${threads.threadName(view, thread)}`;
  const cell = span(`cell ${kindOf(group)}${thread === view.thread ? " chosen" : ""}`);
  cell.title = `${name}: ${group.state}${group.place ? `, line ${group.place.line}` : ""}`;
  if (kindOf(group) !== "exited") cell.onclick = () => choose(name);
  return cell;
}

function warpLines(view: WarpView): HTMLElement[] {
  return threads.warpsOf(view).map((warp) => {
    const members = threadsOf(view, warp);
    const groups = members.map((thread) => groupOf(view, thread));
    const leading = groups.find(({ state }) => state === "active") ?? groups.find((g) => g.place);
    return line(
      span("index dim", String(warp)),
      span("strip", ...members.map((thread) => threadCell(view, thread))),
      leading ? link(leading.place, homeOf(view)) : span("dim", "exited"),
    );
  });
}

function stackLines(view: WarpView): HTMLElement[] {
  const members = threadsOf(view);
  let above = 0;
  return view.stack.map((path, depth) => {
    // An entry that shares lanes with one above it is where those will meet again.
    const isAhead = (path.lanes & above) !== 0;
    above |= path.lanes;
    const cells = members.map((thread, lane) => {
      const kind = isAhead ? "ahead" : kindOf(groupOf(view, thread));
      return span(`cell ${(path.lanes >>> lane) & 1 ? kind : "exited"}`);
    });
    const end = path.reconvergence;
    const strip = span("strip", ...cells);
    strip.title = `0x${path.lanes.toString(16).padStart(8, "0")} in ${path.function}`;
    return line(
      span("index dim", `#${depth}`),
      strip,
      span(
        "",
        link(path.place, homeOf(view), end ? "" : "line "),
        ...(end ? [span("dim", " to "), link(end, homeOf(view), "")] : []),
      ),
    );
  });
}

function barrierLines(view: WarpView): HTMLElement[] {
  const isWaiting = (group: ThreadGroup) => kindOf(group) === "waiting";
  const shown = view.groups.some(isWaiting) ? view.groups.filter(({ place }) => place) : [];
  shown.sort((a, b) => Number(isWaiting(b)) - Number(isWaiting(a)));
  const lines = shown.map((group) => {
    const members = threads.upTo(view.threads.length).filter((t) => groupOf(view, t) === group);
    return line(
      span(`cell ${kindOf(group)}`),
      span(
        "",
        `${members.length} ${isWaiting(group) ? group.state : "not arrived"}, `,
        link(group.place, homeOf(view)),
        span("dim", ` threads ${threads.ranges(members)}`),
      ),
    );
  });
  if (view.mbarriers) lines.push(element("pre", { className: "scrolls" }, view.mbarriers));
  return lines.length > 0 ? lines : [line(span("dim", "No thread of this block waits."))];
}

export class Block {
  private warps = element("div");
  private stack = element("div");
  private barriers = element("div");
  readonly sections = [
    section(
      "warps",
      "Warps of the block",
      this.warps,
      element(
        "div",
        { className: "legend" },
        ...["active", "diverged", "waiting", "exited"].map((k) => span("", span(`cell ${k}`), k)),
      ),
    ),
    section("stack", "Divergence stack", this.stack),
    section("barriers", "Barriers", this.barriers),
  ];

  draw(view: WarpView): void {
    this.warps.replaceChildren(...warpLines(view));
    this.stack.replaceChildren(...stackLines(view));
    this.barriers.replaceChildren(...barrierLines(view));
  }
}
