// Elements are made here, and strings only ever become text nodes: nothing is parsed as HTML.

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const editor = acquireVsCodeApi();

export function send(message: FromPage): void {
  editor.postMessage(message);
}

type Properties<Tag extends keyof HTMLElementTagNameMap> = Partial<
  Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML" | "style">
>;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Properties<Tag> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function span(className: string, ...children: (Node | string)[]): HTMLElement {
  return element("span", { className }, ...children);
}

export function button(text: string, title: string, onclick: () => void): HTMLButtonElement {
  return element("button", { title, ariaLabel: title, onclick }, text);
}

/** A field that acts on Enter. */
export function field(name: string, hint: string, act: (text: string) => void): HTMLInputElement {
  const input = element("input", { ariaLabel: name, placeholder: hint, spellcheck: false });
  input.onkeydown = (event) => {
    if (event.key === "Enter") act(input.value.trim());
  };
  return input;
}

/** Leaves alone what the user is typing, unless the value itself has changed. */
export function fill(input: HTMLInputElement, value: string): void {
  if (input.defaultValue !== value || document.activeElement !== input) input.value = value;
  input.defaultValue = value;
}

export function section(id: string, title: string, ...children: Node[]): HTMLElement {
  return element("details", { id, open: true }, element("summary", {}, title), ...children);
}

/** The file is named only if it is not that of `home`. */
export function link(place: Place | null, home?: Place | null, prefix = "line "): HTMLElement {
  if (!place) return span("");
  const start = place.file === home?.file ? prefix : `${place.file.split("/").pop()}:`;
  const onclick = (event: Event) => {
    event.preventDefault();
    event.stopPropagation();
    send({ kind: "open", place });
  };
  const title = `${place.file}:${place.line}`;
  return element("a", { href: "#", title, onclick }, `${start}${place.line}`);
}
