// The Warp panel's page. It holds no state of the program, and draws what editor/panel.ts sends.
import { HeatMap } from "./array.js";
import { Block } from "./block.js";
import { button, element, send, span } from "./dom.js";
import { Lanes } from "./lanes.js";
import { Picker } from "./picker.js";

const picker = new Picker();
const lanes = new Lanes();
const block = new Block();
const heatMap = new HeatMap();
const status = element("p", { id: "status", className: "dim" });
const finding = element("div", { id: "finding", className: "box error" });
const note = element("pre", { id: "note", hidden: true });
const side = element("div", { id: "side" }, ...block.sections, heatMap.root);
const main = element("main", {}, lanes.root, side);

function drawFinding(explanation: string): void {
  const headline = explanation.split("\n")[0]!.replace(/^warpstep: /, "");
  const title = "Go to the other access";
  const other = button(title, title, () => send({ kind: "otherAccess" }));
  finding.replaceChildren(span("", headline), ...(headline.startsWith("race:") ? [other] : []));
  finding.hidden = !headline;
}

function drawWarp(view: WarpView | null, otherwise: string): void {
  for (const part of [picker.root, lanes.root, ...block.sections]) part.hidden = !view;
  status.hidden = view !== null;
  status.textContent = otherwise;
  if (view) for (const part of [picker, lanes, block]) part.draw(view);
}

function receive(message: ToPage): void {
  if (message.kind === "note") {
    note.className = `box scrolls${message.isError ? " error" : ""}`;
    note.textContent = message.text;
    note.hidden = !message.text;
    return;
  }
  main.hidden = message.kind === "idle";
  drawFinding(message.kind === "idle" ? "" : message.explanation);
  if (message.kind === "idle") return drawWarp(null, message.text);
  const { warp } = message;
  if ("value" in warp) drawWarp(warp.value, "No kernel is running.");
  else drawWarp(null, warp.error);
  heatMap.draw(message.arrayExpression, message.array);
}

document.body.append(picker.root, finding, note, status, main);
receive({ kind: "idle", text: "" });
window.addEventListener("message", (event: MessageEvent<ToPage>) => receive(event.data));
send({ kind: "ready" });
