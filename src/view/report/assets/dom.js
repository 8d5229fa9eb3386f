// Element construction and the tooltip. Strings always become text nodes, so no name is parsed as markup.

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function fillElement(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        element.setAttribute(name, String(value));
    }
    element.append(...children);
    return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function createElement(tag, attributes, ...children) {
    return fillElement(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Node[]} children
 */
function createSvgElement(tag, attributes, ...children) {
    return fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Creates a drawing that stretches to fill its container.
 * @param {number} width
 * @param {number} height
 * @param {Node[]} shapes
 */
function createDrawing(width, height, shapes) {
    const attributes = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" };
    return createSvgElement("svg", attributes, ...shapes);
}

/** @param {(string | false)[]} sentences of which those that are false are omitted */
function createNote(...sentences) {
    return createElement("p", { class: "note" }, sentences.filter(Boolean).join(" "));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Node[]} children
 */
function createSection(id, title, ...children) {
    return createElement("section", { id }, createElement("h2", {}, title), ...children);
}

/**
 * @param {string} text
 * @param {() => void} onClick
 */
function createButton(text, onClick) {
    const button = createElement("button", { type: "button" }, text);
    button.addEventListener("click", onClick);
    return button;
}

/**
 * @param {string} label
 * @param {() => void} onInput
 */
function createSearchInput(label, onInput) {
    const input = createElement("input", { type: "search", placeholder: "Search", "aria-label": label });
    input.addEventListener("input", onInput);
    return input;
}

/**
 * Gives a predicate that accepts a text which contains every word of `query`, in any letter case.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function createMatcher(query) {
    const words = query.toLowerCase().split(/\s+/);
    return (text) => words.every((word) => text.toLowerCase().includes(word));
}

/**
 * @param {string} className
 * @param {string} text
 */
function createLegendItem(className, text) {
    return createElement("span", {}, createElement("i", { class: `swatch ${className}` }), text);
}

const TOOLTIP = createElement("div", { id: "tooltip", role: "status" });
const TOOLTIP_MARGIN = 12;

/**
 * @param {(Node | string)[]} lines the first is the title
 * @param {number} x in the viewport
 * @param {number} y
 */
function showTooltip(lines, x, y) {
    TOOLTIP.replaceChildren(...lines.map((line) => createElement("div", {}, line)));
    const { width, height } = TOOLTIP.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    const left = x + TOOLTIP_MARGIN + width <= clientWidth ? x + TOOLTIP_MARGIN : x - TOOLTIP_MARGIN - width;
    const top = y + TOOLTIP_MARGIN + height <= clientHeight ? y + TOOLTIP_MARGIN : y - TOOLTIP_MARGIN - height;
    TOOLTIP.style.translate = `${Math.max(left, 0) + scrollX}px ${Math.max(top, 0) + scrollY}px`;
}

function hideTooltip() {
    TOOLTIP.replaceChildren();
    TOOLTIP.style.translate = "";
}
