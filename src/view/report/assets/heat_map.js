// The heat maps of caused waiting and of messages.

/**
 * @typedef {object} HeatMapLabels
 * @property {string} id
 * @property {string} title
 * @property {string} description
 * @property {string} rowNoun
 * @property {string} columnNoun
 */

const HEAT_LEVEL_COUNT = 10;
const MAX_COLUMN_TICKS = 10;
const MAX_CELL_WIDTH = 72;

/**
 * @param {Measure} measure
 * @param {number} value
 */
function formatMeasure({ name }, value) {
    if (name === "messages") {
        return formatCount(value, "message");
    }
    return name === "bytes" ? formatBytes(value) : formatDuration(value);
}

/**
 * @param {string} noun
 * @param {Bucket | undefined} bucket
 */
function formatBucket(noun, [first, last] = ["", ""]) {
    return first === last ? `${noun} ${first}` : `${noun}s ${first}–${last}`;
}

/** @param {number} level from 1 to HEAT_LEVEL_COUNT */
function getHeatOpacity(level) {
    return 0.07 + (0.93 * (level - 1)) / (HEAT_LEVEL_COUNT - 1);
}

/**
 * Draws one path for each level, since an element for each cell would slow the page.
 * @param {HeatMap} map
 * @param {Measure} measure
 * @param {number} maxValue
 */
function drawCells({ rows, columns }, { cells }, maxValue) {
    const paths = new Array(HEAT_LEVEL_COUNT).fill("");
    for (const [index, value] of cells.entries()) {
        if (value > 0) {
            const level = Math.ceil((value / maxValue) * HEAT_LEVEL_COUNT);
            paths[level - 1] += `M${index % columns.length} ${Math.floor(index / columns.length)}h1v1h-1z`;
        }
    }
    const shapes = paths.map((d, index) =>
        createSvgElement("path", { class: "heat", d, opacity: getHeatOpacity(index + 1) }),
    );
    return createDrawing(columns.length, rows.length, shapes);
}

/**
 * @param {Measure} measure
 * @param {number} maxValue
 */
function createHeatLegend(measure, maxValue) {
    const swatches = Array.from({ length: HEAT_LEVEL_COUNT }, (_, index) =>
        createElement("i", { class: "swatch heat", style: `opacity: ${getHeatOpacity(index + 1)}` }),
    );
    const scale = createElement("span", { class: "scale" }, ...swatches);
    return createElement(
        "div",
        { class: "legend" },
        createElement("span", {}, "0", scale, formatMeasure(measure, maxValue)),
    );
}

/**
 * @param {HeatMap} map
 * @param {Measure} measure
 * @param {HeatMapLabels} labels
 */
function createHeatMap(map, measure, { title, rowNoun, columnNoun }) {
    const maxValue = measure.cells.reduce((max, value) => Math.max(max, value));
    const rows = map.rows.map((bucket) => ({ label: formatBucket(rowNoun, bucket) }));
    const columnCount = map.columns.length;
    const tickInterval = Math.ceil(columnCount / MAX_COLUMN_TICKS);
    const grid = createGrid({
        description: `${title} by ${rowNoun} and ${columnNoun}`,
        rows,
        rowHeight: clamp(Math.floor(520 / rows.length), 4, 30),
        labelLength: Math.max(...rows.map((row) => row.label.length)),
        edges: Array.from({ length: columnCount + 1 }, (_, index) => index / columnCount),
        ticks: map.columns
            .map(([label], index) => ({ position: (index + 0.5) / columnCount, label }))
            .filter((_, index) => index % tickInterval === 0),
        axisTitle: columnNoun,
        drawing: drawCells(map, measure, maxValue),
        describeCell: (row, column) => [
            `${rows[row]?.label}, ${formatBucket(columnNoun, map.columns[column])}`,
            ...map.measures.map((each) => formatMeasure(each, each.cells[row * columnCount + column] ?? 0)),
        ],
    });
    grid.classList.add("heat-map");
    grid.style.setProperty("--plot-width", `${columnCount * MAX_CELL_WIDTH}px`);
    return [createHeatLegend(measure, maxValue), grid];
}

/**
 * @param {HeatMap} map
 * @param {HeatMapLabels} labels
 */
function createHeatMapSection(map, labels) {
    const isGrouped = [...map.rows, ...map.columns].some(([first, last]) => first !== last);
    const note = createNote(labels.description, isGrouped && "Cells are grouped: each has the sum of its range.");
    const chart = createElement("div", {});
    const measures = map.measures.filter(({ cells }) => cells.some((value) => value > 0));
    const choices = measures.map((measure, index) => {
        const input = createElement("input", { type: "radio", name: labels.id });
        const showMeasure = () => chart.replaceChildren(...createHeatMap(map, measure, labels));
        input.addEventListener("change", showMeasure);
        if (index === 0) {
            input.checked = true;
            showMeasure();
        }
        return createElement("label", {}, input, measure.name);
    });
    const controls = choices.length > 1 ? [createElement("div", { class: "controls" }, ...choices)] : [];
    return createSection(labels.id, labels.title, note, ...controls, chart);
}
