// What `make site` puts beside the pages.
declare module "*/taper/taper.js" {
  export * from "taper-runtime";
}
declare module "*/digits/digits.js" {
  export function load(): Promise<Pick<import("taper-runtime").Model, "run">>;
}
