// Adds the sections that have data, the links to them, and the commands' copy buttons.

/** @param {ReportData} data */
function createSections({ rankCount, timeline, heatMaps, tables, flameGraph }) {
    const sections = [
        timeline && createTimelineSection(timeline),
        heatMaps.causedWaiting &&
            createHeatMapSection(heatMaps.causedWaiting, {
                id: "caused-waiting",
                title: "Caused waiting",
                description: "The time that other ranks waited because of each rank, by step.",
                rowNoun: "rank",
                columnNoun: "step",
            }),
        ...tables.map((table) => createTableSection(table, rankCount)),
        flameGraph && createFlameGraphSection(flameGraph),
        heatMaps.messages &&
            createHeatMapSection(heatMaps.messages, {
                id: "messages",
                title: "Messages",
                description: "Point-to-point messages, by sending and receiving rank.",
                rowNoun: "sender",
                columnNoun: "receiver",
            }),
    ];
    return sections.filter((section) => section !== null);
}

function createNavigation() {
    const links = [...document.querySelectorAll("section")].map((section) =>
        createElement("a", { href: `#${section.id}` }, section.querySelector("h2")?.textContent ?? ""),
    );
    return createElement("nav", { "aria-label": "Sections" }, ...links);
}

/** @param {Element} command */
function addCopyButton(command) {
    const button = createButton("Copy", async () => {
        getSelection()?.selectAllChildren(command);
        try {
            await navigator.clipboard.writeText(command.textContent);
            button.textContent = "Copied";
        } catch {
            // A page from an http: URL has no clipboard access.
            button.textContent = "Selected";
        }
    });
    command.after(button);
}

document
    .querySelector("main")
    ?.append(...createSections(JSON.parse(document.getElementById("data")?.textContent ?? "")));
document.querySelector("header")?.after(createNavigation());
document.querySelectorAll(".command pre").forEach(addCopyButton);
document.body.append(TOOLTIP);
