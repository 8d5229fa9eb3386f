// The frame of the timeline and of the heat maps: row labels, an axis, and a cell cursor for pointer and keyboard.

/**
 * @typedef {object} GridOptions
 * @property {string} description for screen readers
 * @property {{label: string, isDiagnosed?: boolean}[]} rows
 * @property {number} rowHeight in pixels
 * @property {number} labelLength in characters
 * @property {number[]} edges of the columns, from 0 to 1
 * @property {{position: number, label: string}[]} ticks
 * @property {string} axisTitle
 * @property {SVGElement} drawing
 * @property {SVGElement} [totals] shown to the right of the rows
 * @property {(row: number, column: number) => (Node | string)[]} describeCell
 */

const LABEL_HEIGHT = 15;

/**
 * Omits labels that would overlap. Those of diagnosed rows take precedence.
 * @param {GridOptions} options
 */
function createRowLabels({ rows, rowHeight }) {
    const minDistance = Math.ceil(LABEL_HEIGHT / rowHeight);
    const entries = [...rows.entries()];
    /** @type {number[]} */
    const labelledIndexes = [];
    const container = createElement("div", { class: "row-labels" });
    for (const [index, row] of [...entries.filter(([, row]) => row.isDiagnosed), ...entries]) {
        if (labelledIndexes.every((other) => Math.abs(index - other) >= minDistance)) {
            labelledIndexes.push(index);
            const style = `top: ${(index + 0.5) * rowHeight}px`;
            container.append(createElement("span", { style, class: row.isDiagnosed ? "diagnosed" : "" }, row.label));
        }
    }
    return container;
}

/**
 * @param {HTMLElement} plot
 * @param {GridOptions} options
 */
function attachCursor(plot, { rows, rowHeight, edges, describeCell }) {
    const cursor = createElement("div", { class: "cursor", hidden: "" });
    plot.append(cursor);
    let row = Math.max(
        0,
        rows.findIndex((candidate) => candidate.isDiagnosed),
    );
    let column = 0;

    /**
     * @param {number} newRow
     * @param {number} newColumn
     * @param {boolean} scrollsIntoView
     */
    function moveCursor(newRow, newColumn, scrollsIntoView) {
        row = clamp(newRow, 0, rows.length - 1);
        column = clamp(newColumn, 0, edges.length - 2);
        const [left = 0, right = 1] = edges.slice(column, column + 2);
        cursor.style.inset = `${row * rowHeight}px ${100 - 100 * right}% auto ${100 * left}%`;
        cursor.style.height = `${rowHeight}px`;
        cursor.hidden = false;
        if (scrollsIntoView) {
            cursor.scrollIntoView({ block: "nearest" });
        }
        const bounds = cursor.getBoundingClientRect();
        showTooltip(describeCell(row, column), bounds.left + bounds.width / 2, bounds.bottom);
    }

    function hideCursor() {
        cursor.hidden = true;
        hideTooltip();
    }

    /** @param {PointerEvent} event */
    function followPointer(event) {
        const bounds = plot.getBoundingClientRect();
        const position = (event.clientX - bounds.left) / bounds.width;
        const newColumn = edges.findLastIndex((edge) => edge <= position);
        moveCursor(Math.floor((event.clientY - bounds.top) / rowHeight), newColumn, false);
    }

    plot.addEventListener("pointermove", followPointer);
    plot.addEventListener("pointerdown", followPointer);
    plot.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hideCursor());
    plot.addEventListener("blur", hideCursor);
    plot.addEventListener("focus", () => plot.matches(":focus-visible") && moveCursor(row, column, true));
    plot.addEventListener("keydown", (event) => {
        const stride = event.shiftKey ? 10 : 1;
        /** @type {Record<string, [rows: number, columns: number]>} */
        const offsets = {
            ArrowUp: [-stride, 0],
            ArrowDown: [stride, 0],
            ArrowLeft: [0, -stride],
            ArrowRight: [0, stride],
            Home: [0, -Infinity],
            End: [0, Infinity],
        };
        const offset = offsets[event.key];
        if (offset && !event.altKey) {
            event.preventDefault();
            moveCursor(row + offset[0], column + offset[1], true);
        } else if (event.key === "Escape") {
            hideCursor();
        }
    });
}

/** @param {GridOptions} options */
function createGrid(options) {
    const description = `${options.description}. Arrow keys move between cells.`;
    const plotAttributes = { class: "plot", tabindex: 0, role: "application", "aria-label": description };
    const plot = createElement("div", plotAttributes, options.drawing);
    attachCursor(plot, options);
    const ticks = options.ticks.map(({ position, label }) =>
        createElement("span", { style: `left: ${100 * position}%` }, label),
    );
    const height = options.rows.length * options.rowHeight;
    const grid = createElement(
        "div",
        { class: "grid", style: `--plot-height: ${height}px; --label-length: ${options.labelLength}` },
        createRowLabels(options),
        plot,
        createElement("div", { class: "ticks" }, ...ticks),
        createElement("div", { class: "axis-title" }, options.axisTitle),
    );
    if (options.totals) {
        grid.append(createElement("div", { class: "totals" }, options.totals));
        grid.append(createElement("div", { class: "totals-title" }, "in total"));
    }
    return grid;
}
