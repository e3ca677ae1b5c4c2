// What page.cpp writes, and what the scripts make of it. A place counts the inputs, the nodes and then the outputs.

interface Value {
  name: string;
  type: string;
  from?: number;
}

interface ModelNode {
  name: string;
  op: string;
  module: string;
  body?: string; // the branch or loop around it
  source: string;
  operands: Value[];
  results: Value[];
  literals: string[];
  handler: string;
  parts: string[];
  partCount: number;
  flops: number;
  weights: number;
  fate: "" | "port" | "runs" | "fused" | "view" | "constant" | "number" | "unused" | "body";
  kernels: string[];
  host?: number;
  ms?: number;
  error?: [relative: number, largest: number];
}

interface Survey {
  title: string;
  against: string;
  problems: { message: string; node: string; op: string; source: string }[];
  sizes: string[];
  weights: number;
  arena: number; // -1 if it is not known
  steps: number[];
  buffers: [bytes: number, first: number, last: number][];
  inputs: Value[];
  nodes: ModelNode[];
  outputs: Value[];
}

// A node, or a run of them: one call of a module, or a part of a long one.
interface Item {
  label: string;
  path: string;
  first: number;
  end: number;
  children: Item[];
  parent?: Item;
  open?: boolean;
  layout?: Layout;
}

interface Point {
  x: number;
  y: number;
}

interface Layout {
  width: number;
  height: number;
  corners: Point[]; // of the children
  edges: Point[][];
}

interface Measure {
  name: string;
  of(first: number, end: number): number;
  format(amount: number): string;
  most: number;
}

declare const dagre: {
  graphlib: { Graph: new () => DagreGraph };
  layout(graph: DagreGraph): void;
};

interface DagreGraph {
  setGraph(options: object): void;
  setNode(name: number, size: { width: number; height: number }): void;
  setEdge(from: number, to: number, label: object): void;
  graph(): { width: number; height: number };
  node(name: number): Point & { width: number; height: number };
  edges(): object[];
  edge(edge: object): { points: Point[] };
}
