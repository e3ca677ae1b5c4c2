/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 */
export const element = (tag) => /** @type {HTMLElementTagNameMap[Tag]} */ (document.querySelector(tag));
