const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_TIME = 100;

/** The part of a terminal that a display draws on. */
export interface Screen {
  readonly columns: number;
  readonly rows: number;
  write(text: string): unknown;
}

/** Lines at the bottom of a screen that are drawn again and again, below those that stay. */
export interface Canvas {
  /** How many live lines fit. */
  readonly height: number;
  /** The text, cut so that it fits beside a margin. A line that wrapped could not be counted, and so not erased. */
  fit(text: string, margin: number): string;
  /** @param again draws the next frame, if anything moves */
  draw(settled: readonly string[], live: readonly string[], again?: () => void): void;
  clear(): void;
}

export function spinnerAt(milliseconds: number): string {
  return SPINNER.charAt(Math.floor(milliseconds / FRAME_TIME) % SPINNER.length);
}

export function createCanvas(screen: Screen): Canvas {
  let drawn = 0;
  let timer: NodeJS.Timeout | undefined;

  function erasure(): string {
    const lines = drawn;
    drawn = 0;
    clearTimeout(timer);
    return lines > 0 ? `\r\x1b[${lines}A\x1b[J` : '';
  }

  return {
    get height(): number {
      return Math.max(1, (screen.rows || 24) - 2);
    },
    fit(text, margin): string {
      const room = Math.max(1, (screen.columns || 80) - margin - 1);
      return text.length > room ? `${text.slice(0, room - 1)}…` : text;
    },
    draw(settled, live, again): void {
      const shown = live.slice(0, this.height);
      screen.write(erasure() + [...settled, ...shown].map((line) => `${line}\n`).join(''));
      drawn = shown.length;
      if (again) timer = setTimeout(again, FRAME_TIME).unref();
    },
    clear: () => void screen.write(erasure()),
  };
}
