// An array as a heat map: one pixel of a canvas for each element.
import { button, element, field, fill, section, send, span } from "./dom.js";

type Colour = [number, number, number, number];
type Kind = "number" | "NaN" | "infinite" | "unwritten";

/** From dark to light, so that it reads without colour vision. style.css has the same. */
const RAMP: Colour[] = [
  [48, 34, 112, 255],
  [38, 110, 152, 255],
  [52, 176, 128, 255],
  [244, 230, 66, 255],
];
const ODD: Record<Exclude<Kind, "number">, Colour> = {
  NaN: [255, 40, 90, 255],
  infinite: [255, 140, 20, 255],
  // The hatching behind the canvas shows through.
  unwritten: [0, 0, 0, 0],
};
const MARKED_UNWRITTEN: Colour = [200, 90, 255, 255];
const PLAIN: Colour = [128, 128, 128, 70];
const LARGEST_CELL = 18;

function kindOf(text: string | null): Kind {
  if (text === null) return "unwritten";
  return text === "NaN" ? text : Number.isFinite(Number(text)) ? "number" : "infinite";
}

function onRamp(fraction: number): number[] {
  const position = fraction * (RAMP.length - 1);
  const stop = Math.min(Math.floor(position), RAMP.length - 2);
  return RAMP[stop]!.map((low, part) => low + (RAMP[stop + 1]![part]! - low) * (position - stop));
}

/** A matrix keeps its rows. Anything else is wrapped, at a warp's width if it is small. */
function columnsOf({ shape, values }: ArrayView): number {
  const last = shape[shape.length - 1] ?? 1;
  const isMatrix = shape.length > 1 && last <= 4096 && values.length / last <= 64 * last;
  if (isMatrix) return last;
  return Math.min(values.length, Math.max(32, 2 ** Math.ceil(Math.log2(values.length) / 2)));
}

function subscripts(flat: number, shape: number[]): string {
  return shape.reduceRight(
    ([rest, text], length): [number, string] => [
      Math.floor(rest / length),
      `[${rest % length}]${text}`,
    ],
    [flat, ""] as [number, string],
  )[1];
}

export class HeatMap {
  private view?: ArrayView;
  /** The flat index of the element that was clicked. */
  private chosen?: number;
  private input = field("Array", "tile, or data[0]@1024", (expression) =>
    send({ kind: "array", expression, first: 0 }),
  );
  private mode = element(
    "select",
    { ariaLabel: "Colour by", onchange: () => this.paint() },
    ...["value", "NaN", "unwritten"].map((name) => new Option(`by ${name}`, name)),
  );
  private canvas = element("canvas");
  private legend = element("div", { className: "legend" });
  private reading = element("div", { className: "line", id: "reading" });
  private body = element("div");
  readonly root = section(
    "array",
    "Array",
    element("div", { className: "line" }, this.input, this.mode),
    this.body,
  );

  constructor() {
    this.canvas.onmousemove = (event) => this.read(this.indexUnder(event));
    this.canvas.onmouseleave = () => this.read(this.chosen);
    this.canvas.onclick = (event) => this.read((this.chosen = this.indexUnder(event)));
  }

  draw(expression: string, answer: Answer<ArrayView> | null): void {
    const isNew = expression !== this.input.defaultValue;
    if (isNew) requestAnimationFrame(() => this.root.scrollIntoView({ block: "nearest" }));
    if (isNew) this.chosen = undefined;
    fill(this.input, expression);
    this.view = answer && "value" in answer ? answer.value : undefined;
    if (!this.view?.values.length) {
      const text = answer && ("error" in answer ? answer.error : "It has no elements.");
      return this.body.replaceChildren(span("dim", text ?? ""));
    }
    const map = element("div", { className: "scrolls" }, this.canvas);
    this.body.replaceChildren(map, this.legend, ...this.pager(this.view, expression), this.reading);
    this.paint();
    this.read(this.chosen);
  }

  /** The empty cells before a page that starts in the middle of a row. */
  private get offset(): number {
    return this.view!.first % this.canvas.width;
  }

  private paint(): void {
    if (!this.view?.values.length) return;
    const { values, knowsUnwritten } = this.view;
    const columns = (this.canvas.width = columnsOf(this.view));
    const offset = this.offset;
    const rows = (this.canvas.height = Math.ceil((offset + values.length) / columns));
    const kinds = values.map(kindOf);
    const numbers = values.filter((_, index) => kinds[index] === "number").map(Number);
    const least = numbers.reduce((a, b) => Math.min(a, b), Infinity);
    const most = numbers.reduce((a, b) => Math.max(a, b), -Infinity);
    const mode = this.mode.value;
    const image = new ImageData(columns, rows);
    kinds.forEach((kind, index) => {
      // Halves, since the range of doubles may itself overflow.
      const fraction = (Number(values[index]) / 2 - least / 2) / (most / 2 - least / 2) || 0;
      let colour: number[] =
        kind !== "number" ? ODD[kind] : mode === "value" ? onRamp(fraction) : PLAIN;
      if (mode === "unwritten") colour = kind === "unwritten" ? MARKED_UNWRITTEN : PLAIN;
      image.data.set(colour, 4 * (offset + index));
    });
    this.canvas.getContext("2d")!.putImageData(image, 0, 0);

    const percent = (part: number, whole: number) => `${(100 * part) / whole}%`;
    const [top, bottom] = [percent(1, rows), percent(rows - 1, rows)];
    const start = percent(offset, columns);
    const end = percent(((offset + values.length - 1) % columns) + 1, columns);
    Object.assign(this.canvas.style, {
      width: `clamp(${2 * columns}px, 100%, ${LARGEST_CELL * columns}px)`,
      clipPath: `polygon(${start} 0, 100% 0, 100% ${bottom}, ${end} ${bottom}, ${end} 100%, 0 100%, 0 ${top}, ${start} ${top})`,
    });
    this.root.dataset.mode = mode;

    const tally = (kind: Kind) => {
      const count = kinds.filter((each) => each === kind).length;
      const isUnknown = kind === "unwritten" && !knowsUnwritten;
      const entry = span("", span(`cell ${kind}`), `${isUnknown ? "?" : count} ${kind}`);
      if (isUnknown)
        entry.title = "Known only with checks on, in device memory, and in the present";
      return count > 0 || mode === kind ? [entry] : [];
    };
    const short = (number: number) => String(Number(number.toPrecision(6)));
    const hasRange = mode === "value" && numbers.length > 0;
    this.legend.replaceChildren(
      ...(hasRange ? [span("", short(least), span("ramp"), short(most))] : []),
      ...(["NaN", "infinite", "unwritten"] as const).flatMap(tally),
    );
  }

  private pager({ shape, first, pageSize, values }: ArrayView, expression: string): Node[] {
    const count = shape.reduce((a, b) => a * b, 1);
    if (count <= pageSize) return [];
    const turn = (text: string, title: string, to: number) => {
      const made = button(text, title, () => send({ kind: "array", expression, first: to }));
      return Object.assign(made, { disabled: to < 0 || to >= count });
    };
    return [
      element(
        "div",
        { className: "line" },
        turn("‹", "Earlier elements", first - pageSize),
        turn("›", "Later elements", first + pageSize),
        span("dim", `Showing and counting ${first}–${first + values.length - 1} of ${count}`),
      ),
    ];
  }

  private indexUnder({ offsetX, offsetY }: MouseEvent): number {
    const { width, clientWidth } = this.canvas;
    const cell = (pixels: number) => Math.floor((pixels * width) / clientWidth);
    return this.view!.first - this.offset + cell(offsetY) * width + cell(offsetX);
  }

  private read(index?: number): void {
    const { values, first, shape, pointer } = this.view!;
    const value = index === undefined ? undefined : values[index - first];
    if (index === undefined || value === undefined) {
      return this.reading.replaceChildren(span("dim", "Click an element to trace it."));
    }
    const question = "Where did this come from?";
    const trace = () => send({ kind: "origin", expression: `${pointer}[${index}]` });
    this.reading.replaceChildren(
      span("value", `${subscripts(index, shape)} = ${value ?? "<unwritten>"}`),
      ...(index === this.chosen && value !== null ? [button(question, question, trace)] : []),
    );
  }
}
