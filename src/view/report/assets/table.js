// Sortable, searchable tables.

const COLLAPSED_ROW_COUNT = 12;
const MAX_UNWRAPPED_LENGTH = 20;
const LONG_TEXT_LENGTH = 32;
const RANK_COMPARISON_COLUMNS = ["rank", "min_s", "mean_s", "max_s", "max_rank"];
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

/** @type {Record<string, string>} */
const COLUMN_TITLES = {
    max_rank: "max on rank",
    wait_s: "wait",
    gpu_s: "GPU time",
    idle_s: "idle time",
    seconds: "time",
    tflop_s: "TFLOP/s",
    "stragglers.wait_s": "wait in collectives",
};

/**
 * @param {Table} table
 * @param {string} name
 */
function getColumnTitle(table, name) {
    return (
        COLUMN_TITLES[`${table.name}.${name}`] ?? COLUMN_TITLES[name] ?? name.replace(/_s$/, "").replaceAll("_", " ")
    );
}

/**
 * @param {Column} column
 * @param {Cell | undefined} value
 */
function formatCell({ name, type }, value) {
    if (typeof value !== "number") {
        return value ?? "";
    }
    const number = value / (type === "billionths" ? 1e9 : type === "thousandths" ? 1e3 : 1);
    if (name === "share") {
        return formatPercent(number);
    }
    if (name === "bytes") {
        return formatBytes(number);
    }
    if (type === "billionths") {
        return formatDuration(value);
    }
    if (type === "thousandths") {
        return number.toFixed(number < 1 ? 3 : 1);
    }
    return name === "step" ? String(number) : formatInteger(number);
}

/**
 * Sorts empty cells last, in either direction.
 * @param {Cell[][]} rows
 * @param {number} columnIndex
 * @param {boolean} isDescending
 */
function sortRows(rows, columnIndex, isDescending) {
    return rows.toSorted((firstRow, secondRow) => {
        const first = firstRow[columnIndex] ?? null;
        const second = secondRow[columnIndex] ?? null;
        if (first === null || second === null) {
            return Number(first === null) - Number(second === null);
        }
        const order = typeof first === "number" ? first - Number(second) : NATURAL_ORDER.compare(first, String(second));
        return isDescending ? -order : order;
    });
}

/** @param {Table} table */
function createTableNote(table) {
    const sortIndex = table.columns.findIndex(({ name }) => name === table.sortColumn);
    const shownTotal = table.rows.reduce((sum, row) => sum + Number(row[sortIndex]), 0);
    const summedOver = table.summedOver.map((name) => `${name}s`).join(" and ");
    return createNote(
        table.description,
        summedOver !== "" &&
            `The ${formatCount(table.sourceRowCount, "row")} of ${table.name}.tsv are grouped: summed over all ${summedOver}.`,
        table.rows.length < table.groupCount &&
            `These are the ${formatInteger(table.rows.length)} largest of ${formatCount(table.groupCount, "row")}; the others add up to ${formatDuration(Math.max(0, table.total - shownTotal))}.`,
    );
}

class TableView {
    /**
     * @param {Table} table
     * @param {number} rankCount
     */
    constructor(table, rankCount) {
        this.table = table;
        this.columns = table.columns
            .map((column, index) => ({ ...column, index }))
            .filter(({ name }) => rankCount !== 1 || !RANK_COMPARISON_COLUMNS.includes(name))
            .filter(({ index }) => table.rows.some((row) => row[index] !== null && row[index] !== ""));
        this.barIndex = table.columns.findIndex(({ name }) => name === table.sortColumn);
        this.sortIndex = this.barIndex;
        this.isDescending = true;
        this.isExpanded = false;
        this.search = createSearchInput(`Search ${table.title}`, () => this.render());
        this.status = createElement("span", { class: "note", role: "status" });
        this.expandButton = createButton("", () => {
            this.isExpanded = !this.isExpanded;
            this.render();
        });
        this.headers = this.columns.map((column) => this.createHeader(column));
        this.body = createElement("tbody", {});
        this.render();
    }

    /** @param {Column & {index: number}} column */
    createHeader({ name, type, index }) {
        const button = createButton(getColumnTitle(this.table, name), () => {
            const isMeasure = type !== "text" && type !== "rank" && name !== "step";
            this.isDescending = index === this.sortIndex ? !this.isDescending : isMeasure;
            this.sortIndex = index;
            this.render();
        });
        const className = index === this.barIndex ? `${type} bar` : type;
        return createElement("th", { scope: "col", class: className, "data-column": name }, button);
    }

    /** @param {Cell[]} row */
    createRow(row) {
        const cells = this.columns.map((column) => {
            const text = formatCell(column, row[column.index]);
            const isLong = text.length > MAX_UNWRAPPED_LENGTH;
            const content = isLong ? createElement("div", { class: "long", title: text }, text) : text;
            const cell = createElement("td", { class: column.type, "data-column": column.name }, content);
            if (column.index === this.barIndex) {
                const maxValue = Number(this.table.rows[0]?.[this.barIndex]) || 1;
                cell.classList.add("bar");
                cell.style.setProperty("--bar-width", formatPercent(Number(row[this.barIndex]) / maxValue));
            }
            return cell;
        });
        return createElement("tr", {}, ...cells);
    }

    render() {
        const isMatch = createMatcher(this.search.value);
        const matches = this.table.rows.filter((row) =>
            isMatch(row.filter((cell) => typeof cell === "string").join(" ")),
        );
        const sortedRows = sortRows(matches, this.sortIndex, this.isDescending);
        const shownRows = this.isExpanded ? sortedRows : sortedRows.slice(0, COLLAPSED_ROW_COUNT);
        this.body.replaceChildren(...shownRows.map((row) => this.createRow(row)));
        for (const [position, header] of this.headers.entries()) {
            const direction = this.isDescending ? "descending" : "ascending";
            header.ariaSort = this.columns[position]?.index === this.sortIndex ? direction : null;
        }
        const count = formatCount(matches.length, this.search.value === "" ? "row" : "matching row");
        this.status.textContent = shownRows.length < matches.length ? `${shownRows.length} of ${count}` : count;
        this.expandButton.textContent = this.isExpanded ? "Show fewer" : "Show all";
        this.expandButton.hidden = matches.length <= COLLAPSED_ROW_COUNT;
    }
}

/**
 * @param {Table} table
 * @param {number} rankCount
 */
function createTableSection(table, rankCount) {
    const view = new TableView(table, rankCount);
    const head = createElement("thead", {}, createElement("tr", {}, ...view.headers));
    const element = createElement("table", { "aria-label": table.title }, head, view.body);
    const controls = createElement("div", { class: "controls" }, view.search, view.status, view.expandButton);
    if (table.rows.flat().some((cell) => typeof cell === "string" && cell.length > LONG_TEXT_LENGTH)) {
        const checkbox = createElement("input", { type: "checkbox" });
        checkbox.addEventListener("change", () => element.classList.toggle("full-names", checkbox.checked));
        controls.append(createElement("label", {}, checkbox, "Full names"));
    }
    const scroller = createElement("div", { class: "scroller" }, element);
    return createSection(table.name, table.title, createTableNote(table), controls, scroller);
}
