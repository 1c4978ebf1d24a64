// Follows what Neovim draws for its UI (`:help ui-linegrid`), and writes that screen as an SVG picture.
import type { NeovimClient } from "neovim";

interface Highlight {
  foreground?: number;
  background?: number;
  reverse?: boolean;
  bold?: boolean;
  italic?: boolean;
  underline?: boolean;
}

interface Cell {
  text: string;
  highlight: number;
}

/** Cells of one row that lie side by side and are drawn alike. */
interface Run extends Cell {
  column: number;
  width: number;
}

const FONT = 'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="15"';
const CELL_WIDTH = 9;
const CELL_HEIGHT = 20;
const BASELINE = 15;
const MARGIN = 10;

const hex = (color: number) => `#${color.toString(16).padStart(6, "0")}`;
const escaped = (text: string) => text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
const box = (row: number, column: number, width: number) =>
  `x="${column * CELL_WIDTH}" y="${row * CELL_HEIGHT}" width="${width}" height="${CELL_HEIGHT}"`;

/** Spaces get runs of their own. Each word is then put in its column, whichever font the reader has. */
function runsOf(cells: Cell[]): Run[] {
  const runs: Run[] = [];
  for (const [column, cell] of cells.entries()) {
    const last = runs.at(-1);
    if (last?.highlight === cell.highlight && last.text.endsWith(" ") === (cell.text === " ")) {
      last.text += cell.text;
      last.width++;
    } else {
      runs.push({ ...cell, column, width: 1 });
    }
  }
  return runs;
}

export class Screen {
  private rows: Cell[][] = [];
  private readonly highlights = new Map<number, Highlight>();
  private defaults = { foreground: 0, background: 0 };
  private cursor = { row: 0, column: 0 };
  private mode = "normal";

  /** Call this before the UI attaches. */
  constructor(api: NeovimClient) {
    api.on("notification", (method: string, batches: [string, ...unknown[][]][]) => {
      if (method !== "redraw") return;
      for (const [name, ...events] of batches) for (const args of events) this.handlers[name]?.(...args);
    });
  }

  private readonly handlers = {
    default_colors_set: (foreground: number, background: number) => {
      this.defaults = { foreground, background };
    },
    hl_attr_define: (id: number, highlight: Highlight) => this.highlights.set(id, highlight),
    mode_change: (mode: string) => {
      this.mode = mode;
    },
    grid_cursor_goto: (_: number, row: number, column: number) => {
      this.cursor = { row, column };
    },
    grid_resize: (_: number, width: number, height: number) => {
      this.rows = Array.from({ length: height }, () => Array(width).fill({ text: " ", highlight: 0 }));
    },
    grid_clear: () => {
      for (const row of this.rows) row.fill({ text: " ", highlight: 0 });
    },
    grid_line: (_: number, row: number, start: number, cells: [string, number?, number?][]) => {
      let [column, previous] = [start, 0];
      for (const [text, highlight = previous, count = 1] of cells) {
        this.rows[row].fill({ text, highlight }, column, column + count);
        [column, previous] = [column + count, highlight];
      }
    },
    grid_scroll: (_: number, top: number, bottom: number, left: number, right: number, by: number) => {
      const before = this.rows.map((row) => row.slice(left, right));
      for (let row = Math.max(top, top - by); row < Math.min(bottom, bottom - by); row++) {
        this.rows[row].splice(left, right - left, ...before[row + by]);
      }
    },
  };

  text(): string {
    return this.rows.map((row) => row.map((cell) => cell.text).join("")).join("\n");
  }

  private styleOf(id: number): Highlight {
    const style = { ...this.defaults, ...this.highlights.get(id) };
    return style.reverse ? { ...style, foreground: style.background, background: style.foreground } : style;
  }

  /** The screen from row `first` down. */
  svg(first = 0): string {
    const rows = this.rows.slice(first);
    const [backgrounds, words] = [[], []] as string[][];
    for (const [row, cells] of rows.entries()) {
      for (const { text, highlight, column, width } of runsOf(cells)) {
        const { foreground, background, bold, italic, underline } = this.styleOf(highlight);
        if (background !== this.defaults.background) {
          backgrounds.push(`<rect ${box(row, column, width * CELL_WIDTH)} fill="${hex(background)}"/>`);
        }
        if (text.trim() === "") continue;
        const attributes = [
          `x="${column * CELL_WIDTH}" y="${row * CELL_HEIGHT + BASELINE}" textLength="${width * CELL_WIDTH}"`,
          `fill="${hex(foreground)}"`,
          bold && 'font-weight="bold"',
          italic && 'font-style="italic"',
          underline && 'text-decoration="underline"',
        ];
        words.push(`<text ${attributes.filter(Boolean).join(" ")}>${escaped(text)}</text>`);
      }
    }
    const cursor = box(this.cursor.row - first, this.cursor.column, this.mode === "insert" ? 2 : CELL_WIDTH);
    const width = rows[0].length * CELL_WIDTH + 2 * MARGIN;
    const height = rows.length * CELL_HEIGHT + 2 * MARGIN;
    return [
      `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">`,
      `<rect width="100%" height="100%" rx="6" fill="${hex(this.defaults.background)}"/>`,
      `<g transform="translate(${MARGIN} ${MARGIN})" ${FONT} shape-rendering="crispEdges">`,
      ...backgrounds,
      `<rect ${cursor} fill="${hex(this.defaults.foreground)}" opacity="0.6"/>`,
      ...words,
      "</g></svg>\n",
    ].join("\n");
  }
}
