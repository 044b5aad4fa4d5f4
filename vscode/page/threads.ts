// Arithmetic on the indices of threads and blocks.

export const WARP_SIZE = 32;

export function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

export function volume([x, y, z]: Dim3): number {
  return x * y * z;
}

export function indexAt(flat: number, [x, y]: Dim3): Dim3 {
  return [flat % x, Math.floor(flat / x) % y, Math.floor(flat / (x * y))];
}

export function flatten([x, y, z]: Dim3, extent: Dim3): number {
  return (z * extent[1] + y) * extent[0] + x;
}

/** Without the axes that the extent does not use. */
export function shortly(index: Dim3, extent: Dim3, separator = ","): string {
  return index.slice(0, extent[2] > 1 ? 3 : extent[1] > 1 ? 2 : 1).join(separator);
}

export function threadName(view: WarpView, thread: number): string {
  return shortly(indexAt(thread, view.kernel.block), view.kernel.block);
}

export function groupOf(view: WarpView, thread: number): ThreadGroup {
  return view.groups[view.threads[thread]!]!;
}

/** The linear indices of a warp's threads. */
export function threadsOf(view: WarpView, warp = Math.floor(view.thread / WARP_SIZE)): number[] {
  const threads = upTo(WARP_SIZE).map((lane) => warp * WARP_SIZE + lane);
  return threads.filter((thread) => thread < view.threads.length);
}

export function warpsOf(view: WarpView): number[] {
  return upTo(Math.ceil(view.threads.length / WARP_SIZE));
}

/** "active", "diverged", "waiting" or "exited". */
export function kindOf({ state }: ThreadGroup): string {
  return state.split(" ")[0]!;
}

/** "0–3, 7". */
export function ranges(numbers: number[]): string {
  return numbers
    .map((number, index) => {
      const follows = numbers[index - 1] === number - 1;
      if (!follows) return `${index > 0 ? ", " : ""}${number}`;
      return numbers[index + 1] === number + 1 ? "" : `–${number}`;
    })
    .join("");
}
