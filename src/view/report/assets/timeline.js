// The ranks over time.

/** In the order of `enum layer`. */
const LAYERS = [
    { className: "compute", name: "compute" },
    { className: "communication", name: "communication" },
    { className: "waiting", name: "waiting" },
    { className: "io", name: "I/O" },
    { className: "idle", name: "idle" },
];
/** Work comes first, so that the bars show who has most of it. */
const TOTALS_ORDER = [0, 3, 1, 2];
const TIMELINE_WIDTH = 10000;
const MAX_TIME_TICKS = 7;

/** @param {Timeline} timeline */
function getDuration(timeline) {
    return timeline.edges.at(-1) ?? 1;
}

/** @param {Timeline} timeline */
function getTimeTicks(timeline) {
    const duration = getDuration(timeline);
    const power = 10 ** Math.max(0, Math.floor(Math.log10(duration / MAX_TIME_TICKS)));
    const interval = power * ([1, 2, 5].find((factor) => duration / (factor * power) <= MAX_TIME_TICKS) ?? 10);
    const first = Math.ceil(timeline.start / interval) * interval;
    return Array.from({ length: Math.floor((timeline.start + duration - first) / interval) + 1 }, (_, index) => ({
        position: (first + index * interval - timeline.start) / duration,
        label: formatSeconds(first + index * interval, interval),
    }));
}

/**
 * Draws in percent of the row's height. Each layer starts at the baseline and covers the next, so no seams show.
 * @param {TimelineRow} row
 * @param {number[]} edges from 0 to 1
 */
function drawLayers(row, edges) {
    const heights = new Array(edges.length - 1).fill(0);
    const shapes = [];
    for (const [layer, percentages] of row.layers.entries()) {
        let path = "M0 100";
        for (const [column, percentage] of percentages.entries()) {
            heights[column] = Math.min(heights[column] + percentage, 100);
            path += `V${100 - heights[column]}H${Math.round((edges[column + 1] ?? 1) * TIMELINE_WIDTH)}`;
        }
        shapes.unshift(createSvgElement("path", { class: LAYERS[layer]?.className ?? "", d: `${path}V100z` }));
    }
    const stepEnds = row.stepEnds.map((x) => `M${x} 0v100`).join("");
    return [...shapes, createSvgElement("path", { class: "step-end", d: stepEnds })];
}

/**
 * @param {TimelineRow} row
 * @param {number} duration
 */
function drawTotals(row, duration) {
    let x = 0;
    return TOTALS_ORDER.map((layer) => {
        const width = ((row.totals[layer] ?? 0) / duration) * TIMELINE_WIDTH;
        x += width;
        return createSvgElement("rect", { class: LAYERS[layer]?.className ?? "", x: x - width, width, height: 100 });
    });
}

/**
 * @param {TimelineRow[]} rows
 * @param {number} rowHeight
 * @param {(row: TimelineRow) => SVGElement[]} drawRow
 */
function drawRows(rows, rowHeight, drawRow) {
    const scale = (rowHeight - (rowHeight >= 16 ? 2 : 1)) / 100;
    const groups = rows.map((row, index) => {
        const background = createSvgElement("rect", { class: "idle", width: TIMELINE_WIDTH, height: 100 });
        const transform = `translate(0 ${index * rowHeight}) scale(1 ${scale})`;
        return createSvgElement("g", { transform }, background, ...drawRow(row));
    });
    return createDrawing(TIMELINE_WIDTH, rows.length * rowHeight, groups);
}

/**
 * @param {Timeline} timeline
 * @param {TimelineRow} row
 * @param {number} column
 */
function describeTimelineCell(timeline, row, column) {
    const duration = getDuration(timeline);
    const [from, to] = timeline.edges
        .slice(column, column + 2)
        .map((edge) => formatSeconds(timeline.start + edge, duration / timeline.edges.length));
    const percentages = row.layers.map((layer) => layer[column] ?? 0);
    percentages.push(Math.max(0, 100 - percentages.reduce((sum, percentage) => sum + percentage)));
    const lines = LAYERS.flatMap(({ className, name }, layer) => {
        const total = row.totals[layer] ?? 0;
        const text = `${name}: ${percentages[layer]}% (${formatDuration(total)} in total)`;
        return total > 0 ? [createLegendItem(className, text)] : [];
    });
    return [`${row.label}${row.isDiagnosed ? " (diagnosed)" : ""}`, `${from} to ${to} s`, ...lines];
}

/**
 * @param {Timeline} timeline
 * @param {TimelineRow[]} rows
 * @param {string} title
 */
function createTimelineGrid(timeline, rows, title) {
    const allRows = [...timeline.hosts.rows, ...timeline.gpus.rows];
    const duration = getDuration(timeline);
    const edges = timeline.edges.map((edge) => edge / duration);
    const rowHeight = clamp(Math.floor(640 / allRows.length), 6, 30);
    const drawing = drawRows(rows, rowHeight, (row) => drawLayers(row, edges));
    for (const [start, end] of timeline.diagnosedIntervals) {
        const x = ((start - timeline.start) / duration) * TIMELINE_WIDTH;
        const width = clamp(((end - start) / duration) * TIMELINE_WIDTH, 1, TIMELINE_WIDTH);
        drawing.append(createSvgElement("rect", { class: "interval", x, width, height: rows.length * rowHeight }));
    }
    return createGrid({
        description: `${title} over time`,
        rows,
        rowHeight,
        labelLength: Math.max(...allRows.map((row) => row.label.length + (row.isDiagnosed ? 2 : 0))),
        edges,
        ticks: getTimeTicks(timeline),
        axisTitle: "seconds into the run",
        drawing,
        totals: drawRows(rows, rowHeight, (row) => drawTotals(row, duration)),
        describeCell: (index, column) => (rows[index] ? describeTimelineCell(timeline, rows[index], column) : []),
    });
}

/** @param {Timeline} timeline */
function createTimelineLegend(timeline) {
    const rows = [...timeline.hosts.rows, ...timeline.gpus.rows];
    const usedLayers = LAYERS.filter((_, layer) => rows.some((row) => row.totals[layer]));
    const items = usedLayers.map(({ className, name }) => createLegendItem(className, name));
    if (rows.some((row) => row.stepEnds.length > 0)) {
        items.push(createLegendItem("step-end", "end of a step"));
    }
    if (timeline.diagnosedIntervals.length > 0) {
        items.push(createLegendItem("interval", "diagnosed time"));
    }
    if (rows.some((row) => row.isDiagnosed)) {
        items.push(createElement("span", { class: "diagnosed" }, "diagnosed rank"));
    }
    return createElement("div", { class: "legend" }, ...items);
}

/** @param {Timeline} timeline */
function createTimelineSection(timeline) {
    const note = createNote(
        timeline.threadsPerRow > 1 &&
            `Rows are grouped: each shows the one of ${formatInteger(timeline.threadsPerRow)} that is diagnosed, or else works longest.`,
        timeline.hiddenThreadCount > 0 &&
            `Not shown: ${formatCount(timeline.hiddenThreadCount, "nearly idle thread")}.`,
    );
    const section = createSection("timeline", "Ranks over time", note, createTimelineLegend(timeline));
    const groups = [
        { ...timeline.hosts, noun: timeline.hostNoun },
        { ...timeline.gpus, noun: "GPU" },
    ];
    for (const { rows, totalCount, noun } of groups.filter((group) => group.rows.length > 0)) {
        const title = formatCount(totalCount, noun);
        section.append(createElement("h3", {}, title), createTimelineGrid(timeline, rows, title));
    }
    return section;
}
