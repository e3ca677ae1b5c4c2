export { default } from "./factory.js";
