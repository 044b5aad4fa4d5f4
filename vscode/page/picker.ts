// Chooses the kernel, block, warp and thread.
import { button, element, field, fill, send, span } from "./dom.js";
import { flatten, indexAt, shortly, threadName, volume, WARP_SIZE, warpsOf } from "./threads.js";

export function choose(choice: string): void {
  send({ kind: "focus", choice });
}

function labelled(name: string, ...controls: Node[]): HTMLElement {
  return span("control", span("dim", name), ...controls);
}

export class Picker {
  private view?: WarpView;
  private kernel = element("select", { ariaLabel: "Kernel" });
  private block = field("Block", "x,y,z", (text) => choose(`block ${text}`));
  private earlier = button("‹", "Previous block", () => this.stepBlock(-1));
  private later = button("›", "Next block", () => this.stepBlock(1));
  private blocks = span("dim");
  private warp = element("select", { ariaLabel: "Warp" });
  private thread = field("Thread", "x,y,z", (text) => choose(`thread ${text}`));
  private threads = span("dim");
  readonly root = element(
    "header",
    { id: "picker" },
    labelled("Kernel", this.kernel),
    labelled("Block", this.earlier, this.block, this.later, this.blocks),
    labelled("Warp", this.warp),
    labelled("Thread", this.thread, this.threads),
  );

  constructor() {
    this.kernel.onchange = () => choose(`kernel ${this.kernel.value}`);
    this.warp.onchange = () => choose(`warp ${this.warp.value}`);
  }

  draw(view: WarpView): void {
    this.view = view;
    const { grid, block } = view.kernel;
    this.kernel.replaceChildren(
      ...view.kernels.map(({ number, name }) => new Option(`${number}: ${name}`, number)),
    );
    this.kernel.value = view.kernel.number;
    fill(this.block, shortly(view.block, grid));
    this.earlier.disabled = flatten(view.block, grid) === 0;
    this.later.disabled = flatten(view.block, grid) === volume(grid) - 1;
    this.blocks.textContent = `of ${shortly(grid, grid, "×")}`;
    this.warp.replaceChildren(...warpsOf(view).map((warp) => new Option(String(warp))));
    this.warp.selectedIndex = Math.floor(view.thread / WARP_SIZE);
    fill(this.thread, threadName(view, view.thread));
    this.threads.textContent = `of ${shortly(block, block, "×")}`;
  }

  private stepBlock(distance: number): void {
    const { block, kernel } = this.view!;
    choose(`block ${indexAt(flatten(block, kernel.grid) + distance, kernel.grid).join()}`);
  }
}
