// What html.c puts in the page.

export type Cell = string | number | boolean | null;
export type Row = Record<string, Cell>;

// The output of one report with --format json: its tables by name, and its prose.
export type Report = { notes?: string[]; refusal?: string } & Record<string, unknown>;
export type Reports = Record<string, Report>;

export interface Lane {
  name: string;
  pages: number;
  top: number;
  height: number;
}

// Point i is element i of each array. `delay` is the time since the point before; `region`,
// `variable`, `function`, `caller` and `thread` index Timeline.names.
export type Points = Record<
  | "delay"
  | "y"
  | "lane"
  | "kind"
  | "count"
  | "addressHigh"
  | "addressLow"
  | "duration"
  | "flags"
  | "region"
  | "variable"
  | "function"
  | "caller"
  | "thread"
  | "pid"
  | "tid",
  number[]
>;

export interface Timeline {
  start: number;
  end: number;
  hasClock: boolean; // otherwise times count records
  height: number; // the unit of every y
  columns: number; // of cells, within each of which records were merged
  cellHeight: number;
  lanes: Lane[];
  marks: { time: number; name: string }[];
  flagNames: string[];
  points: Points;
  names: string[];
}

export interface Flame {
  event: string;
  threshold: number; // nodes with this total or less were left out
  nodes: { parent: number; total: number; runtime: boolean; name: string }[]; // parents first
}

export interface FileMap {
  name: string;
  pages: number;
  pagesPerBin: number;
  touched: number[]; // pages in each bin
  unused: number[] | null; // null where the trace cannot tell
}

export interface Drawings {
  timeline: Timeline;
  flames: Flame[];
  files: FileMap[];
}
