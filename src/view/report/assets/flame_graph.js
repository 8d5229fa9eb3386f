// A flame graph with its root at the top.

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} inclusive
 * @property {number} exclusive
 * @property {Frame | null} parent
 * @property {Map<number, Frame>} children by name index
 */

/** @typedef {{frame: Frame, depth: number, left: number, width: number, button: HTMLButtonElement}} FrameBox */

const FRAME_HEIGHT = 21;
const MIN_FRAME_WIDTH = 0.001;
const MIN_LABELLED_WIDTH = 0.025;

/**
 * Merges equal paths, since a run with very many paths has several trees.
 * @param {FlameGraph} graph
 */
function buildFrameTree(graph) {
    /** @type {Frame} */
    const root = { name: "all", inclusive: graph.total, exclusive: 0, parent: null, children: new Map() };
    const frames = [root];
    for (const [parentIndex, nameIndex, inclusive, exclusive] of graph.frames) {
        const parent = frames[parentIndex] ?? root;
        const name = graph.names[nameIndex] ?? "";
        const frame = parent.children.get(nameIndex) ?? {
            name,
            inclusive: 0,
            exclusive: 0,
            parent,
            children: new Map(),
        };
        frame.inclusive += inclusive;
        frame.exclusive += exclusive;
        parent.children.set(nameIndex, frame);
        frames.push(frame);
    }
    return root;
}

/** @param {string} name */
function getFrameHue(name) {
    const hash = [...name].reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) % 1009, 0);
    return 10 + (hash % 32);
}

/**
 * Counts nested matches once.
 * @param {Frame} frame
 * @param {(name: string) => boolean} isMatch
 * @returns {number}
 */
function sumMatchingTime(frame, isMatch) {
    if (frame.parent && isMatch(frame.name)) {
        return frame.inclusive;
    }
    return [...frame.children.values()].reduce((sum, child) => sum + sumMatchingTime(child, isMatch), 0);
}

class FlameGraphView {
    /** @param {Frame} root */
    constructor(root) {
        this.root = root;
        /** @type {FrameBox[]} in depth-first order */
        this.boxes = [];
        this.canvas = createElement("div", { class: "frames" });
        this.search = createSearchInput("Search the flame graph", () => this.highlightMatches());
        this.status = createElement("span", { class: "note", role: "status" });
        this.resetButton = createButton("Reset zoom", () => {
            this.zoomTo(root);
            this.boxes[0]?.button.focus({ preventScroll: true });
        });
        this.zoomTo(root);
    }

    /**
     * @param {Frame} frame
     * @param {number} depth
     * @param {number} left
     * @param {number} width
     */
    addBox(frame, depth, left, width) {
        const button = createButton(frame.name, () => this.zoomTo(frame).focus());
        const box = { frame, depth, left, width, button };
        button.tabIndex = -1;
        button.classList.toggle("narrow", width < MIN_LABELLED_WIDTH);
        button.style.cssText = `top: ${depth * FRAME_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%`;
        button.style.setProperty("--hue", String(getFrameHue(frame.name)));
        button.addEventListener("pointermove", (event) => showTooltip(this.describeFrame(frame), event.x, event.y));
        button.addEventListener("pointerleave", hideTooltip);
        button.addEventListener("blur", hideTooltip);
        button.addEventListener("keydown", (event) => this.handleKey(event, box));
        button.addEventListener("focus", () => button.matches(":focus-visible") && this.showFocusTooltip(box));
        this.boxes.push(box);
        return button;
    }

    /** @param {FrameBox} box */
    showFocusTooltip({ frame, button }) {
        button.scrollIntoView({ block: "nearest" });
        const bounds = button.getBoundingClientRect();
        showTooltip(this.describeFrame(frame), bounds.left, bounds.bottom);
    }

    /** @param {Frame} frame */
    describeFrame({ name, inclusive, exclusive }) {
        const share = formatPercent(inclusive / this.root.inclusive);
        return [
            name,
            `${formatDuration(inclusive)} inclusive, ${share} of all`,
            `${formatDuration(exclusive)} exclusive`,
        ];
    }

    /**
     * @param {Frame} parent
     * @param {number} depth of its children
     * @param {number} parentLeft
     * @param {number} fullTime that spans the graph's width
     */
    addDescendants(parent, depth, parentLeft, fullTime) {
        let left = parentLeft;
        for (const child of [...parent.children.values()].sort((first, second) => second.inclusive - first.inclusive)) {
            const width = child.inclusive / fullTime;
            if (width >= MIN_FRAME_WIDTH) {
                this.addBox(child, depth, left, width);
                this.addDescendants(child, depth + 1, left, fullTime);
            }
            left += width;
        }
    }

    /**
     * Gives the button of `target`, which is the graph's only tab stop.
     * @param {Frame} target
     */
    zoomTo(target) {
        const ancestors = [];
        for (let frame = target.parent; frame; frame = frame.parent) {
            ancestors.unshift(frame);
        }
        this.boxes = [];
        for (const [depth, frame] of ancestors.entries()) {
            this.addBox(frame, depth, 0, 1).classList.add("ancestor");
        }
        const button = this.addBox(target, ancestors.length, 0, 1);
        button.tabIndex = 0;
        this.addDescendants(target, ancestors.length + 1, 0, target.inclusive);
        this.canvas.replaceChildren(...this.boxes.map((box) => box.button));
        this.canvas.style.height = `${(Math.max(...this.boxes.map((box) => box.depth)) + 1) * FRAME_HEIGHT}px`;
        this.resetButton.disabled = target === this.root;
        this.highlightMatches();
        hideTooltip();
        return button;
    }

    highlightMatches() {
        const query = this.search.value.trim();
        const isMatch = createMatcher(query);
        for (const { frame, button } of this.boxes) {
            button.classList.toggle("match", query !== "" && frame !== this.root && isMatch(frame.name));
        }
        const time = sumMatchingTime(this.root, isMatch);
        const share = formatPercent(time / this.root.inclusive);
        this.status.textContent = query === "" ? "" : `Matches: ${formatDuration(time)}, ${share} of all`;
    }

    /**
     * @param {KeyboardEvent} event
     * @param {FrameBox} box
     */
    handleKey(event, box) {
        if (event.key === "Escape") {
            this.zoomTo(this.root).focus();
        }
        if (!event.key.startsWith("Arrow") || event.altKey) {
            return;
        }
        event.preventDefault();
        /** @type {Record<string, FrameBox | undefined>} */
        const neighbours = {
            ArrowUp: this.boxes.find(({ frame }) => frame === box.frame.parent),
            ArrowDown: this.boxes.find(({ frame }) => frame.parent === box.frame),
            ArrowLeft: this.boxes.findLast(({ depth, left }) => depth === box.depth && left < box.left),
            ArrowRight: this.boxes.find(({ depth, left }) => depth === box.depth && left > box.left),
        };
        const next = neighbours[event.key];
        if (next) {
            for (const other of this.boxes) {
                other.button.tabIndex = other === next ? 0 : -1;
            }
            next.button.focus();
        }
    }
}

/** @param {FlameGraph} graph */
function createFlameGraphSection(graph) {
    const view = new FlameGraphView(buildFrameTree(graph));
    const note = createNote(
        "Time by call path, summed over all threads and GPU streams.",
        graph.isPruned &&
            `Only the ${formatInteger(graph.frames.length)} largest paths are shown; the others count in their callers.`,
    );
    note.append(
        createElement("span", { class: "hint" }, " Click a frame to zoom, or use the arrow keys, Enter and Escape."),
    );
    const controls = createElement("div", { class: "controls" }, view.search, view.resetButton, view.status);
    const scroller = createElement("div", { class: "scroller" }, view.canvas);
    return createSection("flame-graph", "Flame graph", note, controls, scroller);
}
